---
- name: Restart the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: restarted
    daemon_reload: true

# The restart comes in a later play, once the node has been profiled and has its units.
- name: Restart the client
  ansible.builtin.set_fact:
    profiler_client_needs_restart: true
