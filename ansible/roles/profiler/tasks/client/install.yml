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

# Unless a site's settings hold a token, any user may read the file, and so run `profiler-client inventory`.
- name: Write the client's settings
  ansible.builtin.template:
    src: client.toml.j2
    dest: "{{ profiler_etc }}/client.toml"
    group: cluster-profiler
    mode: "{{ '0640' if has_token else '0644' }}"
    validate: "{{ profiler_bin }}/profiler-client --config %s inventory"
  diff: "{{ ansible_diff_mode and not has_token }}"
  vars:
    has_token: "{{ 'token' in profiler_client_settings | profiler_settings }}"
  notify: Restart the client

- name: Write the settings of the `profiler` command
  ansible.builtin.template:
    src: profiler.toml.j2
    dest: "{{ profiler_etc }}/profiler.toml"
    mode: "0644"

# The state folders name users and their programs. The units set the same modes, but a folder outlasts its unit.
- name: Keep other users out of the state folders
  ansible.builtin.file:
    path: /var/lib/cluster-profiler-{{ item.name }}
    state: directory
    owner: "{{ item.owner }}"
    group: cluster-profiler
    mode: "{{ item.mode }}"
  loop:
    - { name: agent, owner: cluster-profiler, mode: "0700" }
    - { name: nice, owner: root, mode: "2750" }
