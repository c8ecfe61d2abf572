---
# The database, the state folders under /var/lib and the users that own them all stay, unless you give
# `-e profiler_remove_data=true`. Postgres itself always stays.
# To take the labels off Kubernetes too, run `profiler labels prune` first.
- name: Remove Cluster Profiler
  hosts: all
  gather_subset: [min]
  tasks:
    - name: Remove the programs and their settings
      ansible.builtin.import_role:
        name: profiler
        tasks_from: remove
