---
# Only the database that the playbook made: one given by profiler_database_url is the site's to drop.
- name: Drop the database and its role
  ansible.builtin.command:
    cmd: runuser -u postgres -- psql -v ON_ERROR_STOP=1
    chdir: /
    removes: /var/lib/cluster-profiler-server
    stdin: |
      DROP DATABASE IF EXISTS profiler;
      DROP ROLE IF EXISTS "profiler-api";
  when: inventory_hostname == profiler_server_host and not profiler_database_url

- name: Delete the state folders
  ansible.builtin.file:
    path: /var/lib/cluster-profiler-{{ item }}
    state: absent
  loop: [agent, client, nice, server]

- name: Delete their users
  ansible.builtin.user:
    name: "{{ item }}"
    state: absent
  loop: [cluster-profiler, profiler-api]
