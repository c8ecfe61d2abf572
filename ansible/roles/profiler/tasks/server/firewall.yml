---
- name: Ask firewalld whether the port is open
  ansible.builtin.command: firewall-cmd --query-port={{ profiler_server_port }}/tcp
  register: profiler_server_firewall
  changed_when: false
  failed_when: false
  check_mode: false

# A reload would drop the rules that others have added since the last, so the port is opened in both the running and the
# permanent configuration.
- name: Open it, now and after a restart
  ansible.builtin.command: firewall-cmd {{ item }} --add-port={{ profiler_server_port }}/tcp
  loop: [--permanent, ""]
  changed_when: true
  when: profiler_server_firewall.stdout | default('') == 'no'

- name: Note that it was we who opened it
  ansible.builtin.copy:
    content: "{{ profiler_server_port }}/tcp"
    dest: "{{ profiler_server_etc }}/opened-port"
    mode: "0644"
  when: profiler_server_firewall.stdout | default('') == 'no'
