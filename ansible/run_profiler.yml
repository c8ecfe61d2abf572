---
- name: Find the hosts that answer
  hosts: all
  gather_facts: false
  tasks:
    - name: Survey the host
      ansible.builtin.import_role:
        name: profiler_common
        tasks_from: survey

- name: Find or build the programs
  hosts: profiler_up
  gather_facts: false
  tasks:
    - name: Choose the programs for this architecture
      ansible.builtin.import_role:
        name: profiler_common
        tasks_from: binaries

- name: Install the server
  hosts: profiler_up_server
  gather_facts: false
  become: "{{ profiler_become }}"
  any_errors_fatal: true
  roles:
    - profiler_server

- name: Install the client
  hosts: profiler_up_nodes
  gather_facts: false
  become: "{{ profiler_become }}"
  roles:
    - profiler_client

- name: Report
  hosts: profiler_up
  gather_facts: false
  tasks:
    - name: Print the groups
      ansible.builtin.import_role:
        name: profiler_common
        tasks_from: report
