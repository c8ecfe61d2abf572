---
# A node asks, as its users would: the machine that runs the playbook may not be able to run the programs.
- name: Ask the server for the groups
  ansible.builtin.command: "{{ profiler_bin }}/profiler --config {{ profiler_etc }}/profiler.toml groups"
  environment: "{{ profiler_node_environment }}"
  become: "{{ profiler_become }}"
  register: profiler_groups
  changed_when: false
  run_once: true # noqa: run-once[task]

- name: List the hosts that were left out
  ansible.builtin.debug:
    msg: "These hosts did not answer, or failed: {{ left_out | join(', ') }}"
  vars:
    left_out: >-
      {{ groups['all'] | map('extract', hostvars) | selectattr('profiler_survey', 'defined')
         | map(attribute='inventory_hostname') | reject('in', groups['profiler_done']) }}
  when: left_out | length > 0
  run_once: true # noqa: run-once[task]

- name: Show the groups
  ansible.builtin.debug:
    msg: "{{ profiler_groups.stdout }}\n\nThe server is at {{ profiler_url }}/"
  run_once: true # noqa: run-once[task]
