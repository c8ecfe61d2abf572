---
- name: Ask whether the server has a profile
  ansible.builtin.command: "{{ profiler_bin }}/profiler --config {{ profiler_etc }}/profiler.toml node {{ profiler_node_name }} --json"
  environment: "{{ profiler_node_environment }}"
  register: profiler_client_known
  changed_when: false
  failed_when: false
  check_mode: false

- name: Look for a Slurm job, in which case the agent takes the profile later
  ansible.builtin.command: pgrep -f '^slurmstepd. \['
  register: profiler_client_job
  changed_when: false
  failed_when: false
  check_mode: false

- name: Read the machine's id, which shows whether it has replaced the one that was profiled
  ansible.builtin.command: "{{ profiler_bin }}/profiler-client --config {{ profiler_etc }}/client.toml inventory --json"
  register: profiler_client_inventory
  changed_when: false

- name: Note that a profile is due
  ansible.builtin.set_fact:
    profiler_client_is_due: true
  when:
    - not ansible_check_mode
    - profiler_client_job.rc != 0
    - profiler_reprofile | bool or not profiler_agent | bool or not known.inventory | default(none) or is_replaced
  vars:
    known: "{{ (profiler_client_known.stdout or '{}') | from_json }}"
    is_replaced: "{{ known.inventory.system.machine_id != (profiler_client_inventory.stdout | from_json).system.machine_id }}"
