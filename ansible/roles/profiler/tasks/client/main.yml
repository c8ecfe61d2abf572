---
- name: Check the route to the server
  ansible.builtin.import_tasks: client/route.yml

- name: Install the programs and their settings
  ansible.builtin.import_tasks: client/install.yml

- name: Give the node its tokens
  ansible.builtin.include_tasks: client/token.yml
  loop:
    - { role: node, name: "{{ profiler_node_name }}", group: cluster-profiler, mode: "0640" }
    - role: reader
      name: "users-of-{{ profiler_node_name }}"
      group: "{{ profiler_reader_group }}"
      mode: "{{ profiler_reader_mode }}"
  loop_control:
    loop_var: profiler_client_token
    label: "{{ profiler_client_token.role }}"

- name: Profile the node
  ansible.builtin.import_tasks: client/profile.yml

- name: Set up the agent and owner priority
  ansible.builtin.import_tasks: client/services.yml
