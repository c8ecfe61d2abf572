---
- name: Remove everything but the data
  become: "{{ profiler_become }}"
  block:
    - name: Remove the units
      ansible.builtin.include_tasks: remove_unit.yml
      loop: [profiler-agent, profiler-nice, profiler-api]
      loop_control:
        loop_var: profiler_unit

    - name: Delete the files
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop:
        - /usr/local/bin/profiler
        - /usr/local/bin/profiler-api
        - /usr/local/bin/profiler-client
        - "{{ profiler_etc }}"
        - "{{ profiler_server_etc }}"
        - "{{ profiler_scratch }}/cluster-profiler"
