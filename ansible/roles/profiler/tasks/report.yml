---
- name: Ask the server for the groups
  ansible.builtin.command:
    argv:
      - sh
      - -c
      - 'read -r PROFILER_TOKEN; export PROFILER_TOKEN; exec "$@" groups'
      - sh
      - "{{ '/usr/local/bin' if profiler_own_server else local_programs }}/profiler"
      - --server={{ profiler_control_url }}
      - "{{ '--ca-file=' ~ profiler_control_ca if profiler_control_ca else '--config=/dev/null' }}"
    stdin: "{{ profiler_token }}"
  vars:
    by_architecture: "{{ profiler_programs | dirname }}/{{ lookup('pipe', 'uname -m') }}"
    local_programs: "{{ by_architecture if by_architecture is directory else profiler_programs }}"
  register: profiler_groups
  changed_when: false
  no_log: true
  delegate_to: "{{ profiler_control }}"
  run_once: true # noqa: run-once[task]

- name: List the hosts that were left out
  ansible.builtin.debug:
    msg: "These hosts did not answer, or failed: {{ left_out | join(', ') }}"
  vars:
    left_out: >-
      {{ groups['all'] | map('extract', hostvars) | selectattr('profiler_survey', 'defined')
         | map(attribute='inventory_hostname') | reject('in', ansible_play_hosts) }}
  when: left_out | length > 0
  run_once: true # noqa: run-once[task]

- name: Show the groups
  ansible.builtin.debug:
    msg: "{{ profiler_groups.stdout }}\n\nThe server is at {{ profiler_url }}/"
  run_once: true # noqa: run-once[task]
