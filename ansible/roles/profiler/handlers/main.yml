---
- name: Restart the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: restarted
    daemon_reload: true
