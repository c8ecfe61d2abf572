---
- name: Look for the unit {{ profiler_unit }}
  ansible.builtin.stat:
    path: /etc/systemd/system/{{ profiler_unit }}.service
  register: profiler_unit_file

- name: Remove the unit {{ profiler_unit }}
  when: profiler_unit_file.stat.exists
  block:
    - name: Stop it
      ansible.builtin.systemd_service:
        name: "{{ profiler_unit }}"
        state: stopped
        enabled: false

    - name: Delete it
      ansible.builtin.file:
        path: "{{ profiler_unit_file.stat.path }}"
        state: absent

    - name: Have systemd forget it
      ansible.builtin.systemd_service:
        daemon_reload: true
