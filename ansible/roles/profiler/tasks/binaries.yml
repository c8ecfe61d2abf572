---
- name: Build the programs for each architecture
  ansible.builtin.command:
    argv: ["{{ profiler_repository }}/scripts/build.sh", "{{ item }}"]
  loop: "{{ ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'architecture']) | unique }}"
  register: profiler_build
  changed_when: "'Compiling' in profiler_build.stderr"
  when: not profiler_binaries
  delegate_to: localhost
  run_once: true # noqa: run-once[task]

- name: Choose the folder for this architecture
  ansible.builtin.set_fact:
    profiler_programs: "{{ by_architecture if by_architecture is directory else folder }}"
  vars:
    folder: "{{ profiler_binaries or profiler_repository ~ '/target/dist' }}"
    by_architecture: "{{ folder }}/{{ ansible_facts['architecture'] }}"
