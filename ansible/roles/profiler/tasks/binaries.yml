---
- name: Choose the package for this host
  ansible.builtin.set_fact:
    profiler_package: "{{ query('fileglob', profiler_packages ~ '/cluster-profiler*' ~ ending) }}"
  vars:
    architecture: "{{ ansible_facts['architecture'] }}"
    debian_name: "{{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(architecture, architecture) }}"
    ending: "{{ '_' ~ debian_name ~ '.deb' if profiler_uses_dpkg else '.' ~ architecture ~ '.rpm' }}"
  when: profiler_packages | length > 0

- name: Check that there is exactly one
  ansible.builtin.assert:
    that: profiler_package | length == 1
    fail_msg: >-
      {{ profiler_packages }} must hold one {{ '.deb' if profiler_uses_dpkg else '.rpm' }} package for
      {{ ansible_facts['architecture'] }}, and holds {{ profiler_package | length }}.
    quiet: true
  when: profiler_packages | length > 0

- name: Use plain programs
  when: not profiler_packages
  block:
    # The programs are built under --check too, to be compared with those on the hosts.
    - name: Build the programs for each architecture
      ansible.builtin.command:
        argv: ["{{ profiler_repository }}/scripts/build.sh", "{{ item }}"]
      loop: "{{ ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'architecture']) | unique }}"
      register: profiler_build
      changed_when: "'Compiling' in profiler_build.stderr"
      check_mode: false
      when: not profiler_binaries
      delegate_to: localhost
      vars:
        ansible_become: false
      run_once: true # noqa: run-once[task]

    - name: Choose the folder for this architecture
      ansible.builtin.set_fact:
        profiler_programs: "{{ by_architecture if by_architecture is directory else folder }}"
      vars:
        folder: "{{ profiler_binaries or profiler_repository ~ '/target/dist' }}"
        by_architecture: "{{ folder }}/{{ ansible_facts['architecture'] }}"

    - name: Ask for the host's glibc
      ansible.builtin.command: getconf GNU_LIBC_VERSION
      register: profiler_glibc
      changed_when: false
      failed_when: false
      check_mode: false

    - name: Check that the programs can run on it
      ansible.builtin.assert:
        that: present is version(needed, '>=')
        fail_msg: >-
          The programs in {{ profiler_programs }} need glibc {{ needed }}, and {{ inventory_hostname }} has
          {{ profiler_glibc.stdout or 'none' }}. Build them with scripts/build.sh, or leave profiler_binaries unset.
        quiet: true
      vars:
        present: "{{ profiler_glibc.stdout.split() | last | default('0') }}"
        programs: "{{ query('fileglob', profiler_programs ~ '/profiler*') }}"
        named: "{{ lookup('pipe', 'LC_ALL=C grep -ahoE -- GLIBC_2[.][0-9]+ ' ~ programs | map('quote') | join(' ')) }}"
        needed: "2.{{ named.split() | map('replace', 'GLIBC_2.', '') | map('int') | max }}"
