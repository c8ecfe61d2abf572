---
# Installs profiler_wanted_programs for profiler_part, which is "server" or "client".
- name: Install the package
  when: profiler_packages | length > 0
  block:
    # Each part has a copy of its own, so that each is restarted when the package changes.
    - name: Copy it
      ansible.builtin.copy:
        src: "{{ profiler_package[0] }}"
        dest: /var/cache/cluster-profiler/{{ profiler_part }}/
        mode: "0644"
        directory_mode: "0755"

    - name: Unpack it, even over the same version, unless that has succeeded before
      ansible.builtin.shell:
        cmd: |
          set -e
          if cmp -s {{ file }} installed && test -e /usr/bin/profiler; then exit 0; fi
          {{ 'dpkg --install' if profiler_uses_dpkg else 'rpm --upgrade --force' }} {{ file }}
          cp {{ file }} installed
          echo unpacked
        chdir: /var/cache/cluster-profiler/{{ profiler_part }}
      vars:
        file: "{{ profiler_package[0] | basename | quote }}"
      register: profiler_unpacking
      changed_when: "'unpacked' in profiler_unpacking.stdout"
      when: not ansible_check_mode
      notify: Restart the {{ profiler_part }}

    - name: Delete the plain programs that would come before it on the PATH
      ansible.builtin.file:
        path: /usr/local/bin/{{ item }}
        state: absent
      loop: "{{ profiler_wanted_programs }}"

- name: Install plain programs
  when: not profiler_packages
  block:
    - name: Copy them
      ansible.builtin.copy:
        src: "{{ profiler_programs }}/{{ item }}"
        dest: /usr/local/bin/{{ item }}
        mode: "0755"
      loop: "{{ profiler_wanted_programs }}"
      notify: Restart the {{ profiler_part }}

    # Red Hat and SUSE leave /usr/local/bin out of it.
    - name: Read sudo's secure_path
      ansible.builtin.command: grep -Ehs '^Defaults.*secure_path' /etc/sudoers /usr/etc/sudoers
      register: profiler_secure_path
      changed_when: false
      failed_when: false
      check_mode: false

    - name: Link them to where sudo looks
      ansible.builtin.file:
        src: /usr/local/bin/{{ item }}
        dest: /usr/bin/{{ item }}
        state: link
        force: true
      loop: "{{ profiler_wanted_programs }}"
      when: profiler_secure_path.stdout | length > 0 and '/usr/local/bin' not in profiler_secure_path.stdout
