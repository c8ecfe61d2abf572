---
- name: See whether this is a first installation
  ansible.builtin.import_tasks: foresee.yml
  vars:
    profiler_sign_of_installation: "{{ profiler_server_etc }}/server.toml"

- name: Set up Postgres
  ansible.builtin.import_tasks: server/postgres.yml
  when: not profiler_database_url

- name: Create the server's user
  ansible.builtin.user:
    name: profiler-api
    system: true
    shell: /usr/sbin/nologin
    home: /var/lib/cluster-profiler-server
    create_home: false

- name: Create the folder for settings
  ansible.builtin.file:
    path: "{{ profiler_server_etc }}"
    state: directory
    mode: "0755"

- name: Set up TLS
  ansible.builtin.import_tasks: server/tls.yml

- name: Install the programs
  ansible.builtin.import_tasks: programs.yml
  vars:
    profiler_wanted_programs: [profiler-api, profiler]

# A node gets these settings with its client, and a reader's token.
- name: Point the `profiler` command at the server
  when: inventory_hostname not in groups['nodes'] | default(groups['all'])
  block:
    - name: Create the folder for its settings
      ansible.builtin.file:
        path: "{{ profiler_etc }}"
        state: directory
        mode: "0755"

    - name: Write its settings, with which root acts as admin
      ansible.builtin.copy:
        content: |
          # Written by Ansible.
          server = "{{ profiler_control_url }}"
          token_file = "/var/lib/cluster-profiler-server/admin-token"
          ca_file = "{{ profiler_control_ca }}"
        dest: "{{ profiler_etc }}/profiler.toml"
        mode: "0644"

- name: Open the firewall
  ansible.builtin.import_tasks: server/firewall.yml

- name: Warn of a kubeconfig that relies on a plugin
  ansible.builtin.debug:
    msg: >-
      {{ profiler_kubeconfig }} runs {{ plugins | join(' or ') }} for its credentials. No Node is labelled unless that
      works on {{ inventory_hostname }} for the user profiler-api. A ServiceAccount's token needs no plugin.
  vars:
    users: "{{ (lookup('file', profiler_kubeconfig) | from_yaml).users | default([], true) }}"
    plugins: "{{ users | map(attribute='user.exec.command', default='') | select | unique }}"
  when: profiler_kube_labels | bool and plugins | length > 0

- name: Copy the kubeconfig
  ansible.builtin.copy:
    src: "{{ profiler_kubeconfig }}"
    dest: "{{ profiler_server_etc }}/kubeconfig"
    group: profiler-api
    mode: "0640"
  diff: false
  when: profiler_kube_labels | bool
  notify: Restart the server

- name: Write the settings
  ansible.builtin.template:
    src: server.toml.j2
    dest: "{{ profiler_server_etc }}/server.toml"
    group: profiler-api
    mode: "0640"
    validate: "{{ profiler_bin }}/profiler-api --config %s completions bash"
  diff: false
  notify: Restart the server

# A file that has not changed is not validated above, though a newer program may refuse it.
- name: Check that the program accepts the settings
  ansible.builtin.shell: "{{ profiler_bin }}/profiler-api --config {{ profiler_server_etc }}/server.toml completions bash >/dev/null"
  changed_when: false

- name: Write the unit
  ansible.builtin.template:
    src: profiler-api.service.j2
    dest: /etc/systemd/system/profiler-api.service
    mode: "0644"
  notify: Restart the server

- name: Apply the changes
  ansible.builtin.meta: flush_handlers

- name: See whether anything has changed under the server
  ansible.builtin.stat:
    path: "{{ profiler_server_restart_marker }}"
  register: profiler_server_marker

- name: Run the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: "{{ 'restarted' if profiler_server_marker.stat.exists else 'started' }}"
    daemon_reload: true
    enabled: true

- name: Note that it is up to date
  ansible.builtin.file:
    path: "{{ profiler_server_restart_marker }}"
    state: absent
  when: profiler_server_marker.stat.exists

- name: Check that the server has started
  when: not ansible_check_mode
  block:
    - name: Wait until it answers
      ansible.builtin.uri:
        url: "{{ profiler_control_url }}/readyz"
        ca_path: "{{ profiler_control_ca }}"
        use_proxy: false
      register: profiler_server_ready
      until: profiler_server_ready.status == 200
      retries: 30
      delay: 1
  rescue:
    - name: Read what it has logged during this run
      ansible.builtin.command: journalctl --identifier profiler-api --since @{{ ansible_facts['date_time'].epoch }} --output cat --quiet
      register: profiler_server_log
      changed_when: false

    - name: Say why it does not answer
      ansible.builtin.fail:
        msg: |-
          The server does not answer: {{ profiler_server_ready.msg }}
          Its log, which `journalctl -u profiler-api` shows in full, ends:
          {% for line in profiler_server_log.stdout_lines[-5:] | unique %}
          {{ line }}
          {% endfor %}
