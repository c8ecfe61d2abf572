---
# Ansible gives up when a whole batch fails, so a failure is kept for the next play.
- name: Run the benchmarks and report
  ansible.builtin.command: "{{ profiler_bin }}/profiler-client --config {{ profiler_etc }}/client.toml profile"
  environment: "{{ profiler_node_environment }}"
  register: profiler_client_profile
  changed_when: true
  failed_when: false
  ignore_unreachable: true
  when: profiler_client_is_due | default(false)
