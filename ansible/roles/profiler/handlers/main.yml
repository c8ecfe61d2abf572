---
- name: Restart the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: restarted
    daemon_reload: true

# The restart comes in a later play, once the node has been profiled, or in a later run if that fails.
- name: Restart the client
  ansible.builtin.file:
    path: "{{ profiler_restart_marker }}"
    state: touch
    mode: "0644"
