---
- name: Read what the server has made
  when: profiler_own_server | bool
  delegate_to: "{{ profiler_server_host }}"
  run_once: true # noqa: run-once[task]
  vars:
    profiler_become: "{{ hostvars[profiler_server_host].profiler_become | default(server_user != 0) }}"
    server_user: "{{ hostvars[profiler_server_host].ansible_facts['user_uid'] }}"
  block:
    - name: Read its CA
      ansible.builtin.slurp:
        src: "{{ profiler_server_etc }}/ca.crt"
      register: profiler_server_ca
      failed_when: false

    - name: Check that it is installed
      ansible.builtin.assert:
        that: profiler_server_ca.content is defined
        fail_msg: "There is no server on {{ profiler_server_host }} yet: run the playbook with that host too."
        quiet: true

    - name: Read its admin token
      ansible.builtin.slurp:
        src: /var/lib/cluster-profiler-server/admin-token
      register: profiler_server_token_file
      no_log: true
