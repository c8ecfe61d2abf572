---
- name: Create the client's user
  ansible.builtin.user:
    name: cluster-profiler
    system: true
    shell: /usr/sbin/nologin
    home: /var/lib/cluster-profiler-agent
    create_home: false

- name: Create the folder for settings
  ansible.builtin.file:
    path: "{{ profiler_etc }}"
    state: directory
    mode: "0755"

- name: Install the programs
  ansible.builtin.import_tasks: programs.yml
  vars:
    profiler_wanted_programs: [profiler-client, profiler]

- name: Check that the client runs here
  ansible.builtin.command: "{{ profiler_bin }}/profiler-client --version"
  changed_when: false

- name: Install the server's CA
  ansible.builtin.copy:
    content: "{{ profiler_ca }}"
    dest: "{{ profiler_etc }}/ca.crt"
    mode: "0644"
  when: profiler_ca | length > 0
  notify: Restart the client

- name: Write the settings
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "{{ profiler_etc }}/{{ item }}"
    mode: "0644"
  loop: [client.toml, profiler.toml]
  notify: Restart the client
