---
- name: Read the host's name and architecture
  ansible.builtin.setup:
    gather_subset: [min]
  become: false
  ignore_unreachable: true
  register: profiler_survey

- name: Check the server's host
  when: profiler_own_server | bool
  run_once: true # noqa: run-once[task]
  block:
    # The server's host is asked by delegation, since --limit may leave it out.
    - name: Ask it as which user we log in
      ansible.builtin.setup:
        gather_subset: [min]
      delegate_to: "{{ profiler_server_host }}"
      delegate_facts: true
      become: false
      ignore_unreachable: true
      register: profiler_server_survey

    - name: Check that it answers
      ansible.builtin.assert:
        that: profiler_server_survey is not unreachable
        fail_msg: "The server's host {{ profiler_server_host }} does not answer."
        quiet: true

- name: Check that there is a token for the server
  ansible.builtin.assert:
    that: profiler_admin_token | length > 0
    fail_msg: "Put the admin token of {{ profiler_server_url }} in PROFILER_TOKEN or profiler_admin_token."
    quiet: true
  when: not profiler_own_server | bool

- name: Check that the host for Slurm's collector is a node
  ansible.builtin.assert:
    that: profiler_slurm_host in groups['nodes'] | default(groups['all'])
    fail_msg: "profiler_slurm_host is {{ profiler_slurm_host }}, but the inventory has no node of exactly that name."
    quiet: true
  when: profiler_slurm_host | length > 0

- name: Sort the hosts that answer by their part
  ansible.builtin.group_by:
    key: "{{ item.key }}"
  loop: "{{ parts | dict2items | selectattr('value') }}"
  vars:
    parts:
      profiler_up: true
      profiler_up_nodes: "{{ inventory_hostname in groups['nodes'] | default(groups['all']) }}"
      profiler_up_server: "{{ profiler_own_server | bool and inventory_hostname == profiler_server_host }}"
  when: profiler_survey is not unreachable
  changed_when: false
