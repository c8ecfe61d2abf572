---
- name: Restart the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: restarted
    daemon_reload: true

- name: Restart the client
  ansible.builtin.systemd_service:
    name: "{{ item.key }}"
    state: restarted
    daemon_reload: true
  loop: "{{ profiler_units | dict2items | selectattr('value') }}"
  # A unit that is new has not been written then.
  ignore_errors: "{{ ansible_check_mode }}"
