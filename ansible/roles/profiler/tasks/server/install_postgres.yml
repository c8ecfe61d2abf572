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
