---
- name: See whether this is a first installation
  ansible.builtin.import_tasks: foresee.yml
  vars:
    profiler_sign_of_installation: "{{ profiler_server_etc }}/server.toml"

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

- name: Install the programs
  ansible.builtin.import_tasks: programs.yml
  vars:
    profiler_wanted_programs: [profiler-api, profiler]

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
  diff: false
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
  when: not ansible_check_mode
