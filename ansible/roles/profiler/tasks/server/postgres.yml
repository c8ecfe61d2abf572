---
- name: Look for Postgres
  ansible.builtin.command: systemctl cat postgresql.service
  register: profiler_server_postgres # noqa: command-instead-of-module
  changed_when: false
  failed_when: false
  check_mode: false

- name: Install Postgres with apt
  ansible.builtin.apt:
    name: postgresql
    update_cache: true
  when: profiler_server_postgres.rc != 0 and ansible_facts['pkg_mgr'] == 'apt'

- name: Install Postgres with another package manager
  ansible.builtin.package:
    name: postgresql-server
  when: profiler_server_postgres.rc != 0 and ansible_facts['pkg_mgr'] != 'apt'

- name: Create its cluster, where the package does not
  ansible.builtin.command:
    cmd: postgresql-setup --initdb
    creates: /var/lib/pgsql/data/PG_VERSION
  when: ansible_facts['os_family'] == 'RedHat'

- name: Run Postgres
  ansible.builtin.systemd_service:
    name: postgresql
    state: started
    enabled: true

# The server connects over the socket as its Unix user, so there is no password.
- name: Create the role and the database
  ansible.builtin.command:
    cmd: runuser -u postgres -- psql -v ON_ERROR_STOP=1
    chdir: /
    stdin: |
      SELECT 'CREATE ROLE "profiler-api" LOGIN'
      WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'profiler-api') \gexec
      SELECT 'CREATE DATABASE profiler OWNER "profiler-api" ENCODING UTF8 LC_COLLATE "C" LC_CTYPE "C" TEMPLATE template0'
      WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'profiler') \gexec
  register: profiler_server_database
  changed_when: "'CREATE' in profiler_server_database.stdout"
  until: profiler_server_database.rc == 0
  retries: 10
  delay: 1
  when: not ansible_check_mode
