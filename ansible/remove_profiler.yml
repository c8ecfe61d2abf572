---
# The database, the state folders under /var/lib, Postgres and the users that own them all stay.
# To take the labels off Kubernetes too, run `profiler labels prune` first.
- name: Remove Cluster Profiler, and keep its data
  hosts: all
  gather_subset: [min]
  tasks:
    - name: Remove the programs and their settings
      ansible.builtin.import_role:
        name: profiler
        tasks_from: remove
