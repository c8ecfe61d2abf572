---
- name: Stop where the profile has failed
  ansible.builtin.fail:
    msg: "{{ profiler_client_profile.stderr | default(profiler_client_profile.msg) }}"
  when: profiler_client_profile is not skipped and profiler_client_profile.rc | default(1) != 0

- name: Give the Slurm collector its token
  ansible.builtin.include_tasks: client/token.yml
  loop:
    - { role: collector, name: "slurm-on-{{ profiler_node_name }}", group: cluster-profiler, mode: "0640" }
  loop_control:
    loop_var: profiler_client_token
    label: collector
  when: inventory_hostname == profiler_slurm_host

- name: Create the agent's scratch folder
  ansible.builtin.file:
    path: "{{ profiler_scratch }}/cluster-profiler"
    state: directory
    follow: false
    owner: cluster-profiler
    mode: "0700"
  when: profiler_agent | bool and profiler_scratch not in ['/tmp', '/var/tmp']

- name: Read how /proc is mounted
  ansible.builtin.command: findmnt --noheadings --output OPTIONS /proc
  register: profiler_client_proc
  changed_when: false
  check_mode: false

- name: Find the groups that may use the GPUs
  ansible.builtin.command: getent group render video
  register: profiler_client_gpu_groups
  changed_when: false
  failed_when: false
  check_mode: false

- name: Write the units
  vars:
    profiler_client_proc_group: "{{ profiler_client_proc.stdout | regex_findall('gid=([0-9]+)') | last | default('') }}"
  ansible.builtin.template:
    src: "{{ item.key }}.service.j2"
    dest: /etc/systemd/system/{{ item.key }}.service
    mode: "0644"
  loop: "{{ profiler_units | dict2items | selectattr('value') }}"
  notify: Restart the client

- name: Remove the units that are not wanted
  ansible.builtin.include_tasks: remove_unit.yml
  loop: "{{ profiler_units | dict2items | rejectattr('value') | map(attribute='key') }}"
  loop_control:
    loop_var: profiler_unit

- name: Apply the changes
  ansible.builtin.meta: flush_handlers

- name: See whether anything has changed under them
  ansible.builtin.stat:
    path: "{{ profiler_restart_marker }}"
  register: profiler_client_marker

- name: Run the units
  ansible.builtin.systemd_service:
    name: "{{ item.key }}"
    state: "{{ 'restarted' if profiler_client_marker.stat.exists else 'started' }}"
    daemon_reload: true
    enabled: true
  loop: "{{ profiler_units | dict2items | selectattr('value') }}"
  # Under --check, a new unit has not been written.
  ignore_errors: "{{ ansible_check_mode }}"

- name: Note that they are up to date
  ansible.builtin.file:
    path: "{{ profiler_restart_marker }}"
    state: absent
  when: profiler_client_marker.stat.exists
