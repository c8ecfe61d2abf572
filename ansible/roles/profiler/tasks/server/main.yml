---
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

- name: Set up Postgres
  ansible.builtin.import_tasks: server/postgres.yml
  when: not profiler_database_url

- name: Set up TLS
  ansible.builtin.import_tasks: server/tls.yml

- name: Copy the programs
  ansible.builtin.copy:
    src: "{{ profiler_programs }}/{{ item }}"
    dest: /usr/local/bin/{{ item }}
    mode: "0755"
  loop: [profiler-api, profiler]
  notify: Restart the server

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
  no_log: true
  notify: Restart the server

- name: Write the unit
  ansible.builtin.template:
    src: profiler-api.service.j2
    dest: /etc/systemd/system/profiler-api.service
    mode: "0644"
  notify: Restart the server

- name: Apply the changes
  ansible.builtin.meta: flush_handlers

- name: Run the server
  ansible.builtin.systemd_service:
    name: profiler-api
    state: started
    enabled: true

- name: Wait until it answers; if it does not, see `journalctl -u profiler-api`
  ansible.builtin.uri:
    url: "{{ profiler_control_url }}/readyz"
    ca_path: "{{ profiler_control_ca }}"
    use_proxy: false
  register: profiler_server_ready
  until: profiler_server_ready.status == 200
  retries: 30
  delay: 1

- name: Read the admin token
  ansible.builtin.slurp:
    src: /var/lib/cluster-profiler-server/admin-token
  register: profiler_server_token_file
  no_log: true
