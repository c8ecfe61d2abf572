---
- name: Remove the programs, and on request the data
  become: "{{ profiler_become }}"
  block:
    - name: Remove the units
      ansible.builtin.include_tasks: remove_unit.yml
      loop: [profiler-agent, profiler-nice, profiler-api]
      loop_control:
        loop_var: profiler_unit

    - name: Read which port we have opened in firewalld
      ansible.builtin.slurp:
        src: "{{ profiler_server_etc }}/opened-port"
      register: profiler_opened_port
      failed_when: false

    - name: Close it
      ansible.builtin.command: firewall-cmd {{ item }} --remove-port={{ profiler_opened_port.content | b64decode }}
      loop: [--permanent, ""]
      changed_when: true
      # firewalld may have been turned off since.
      failed_when: false
      when: profiler_opened_port.content is defined

    - name: Ask whether the programs came in a package
      ansible.builtin.command: "{{ 'dpkg --status' if profiler_uses_dpkg else 'rpm --query' }} cluster-profiler"
      register: profiler_installed_package
      changed_when: false
      failed_when: false
      check_mode: false

    - name: Remove it
      ansible.builtin.command: "{{ 'dpkg --purge' if profiler_uses_dpkg else 'rpm --erase' }} cluster-profiler"
      changed_when: true
      when: profiler_installed_package.rc == 0

    - name: Delete the links that were made for sudo
      ansible.builtin.command: find /usr/bin/ -maxdepth 1 -lname '/usr/local/bin/profiler*' -print -delete
      register: profiler_links
      changed_when: profiler_links.stdout | default('') | length > 0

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
        - /var/cache/cluster-profiler

    - name: Delete the data
      ansible.builtin.import_tasks: remove_data.yml
      when: profiler_remove_data | bool
