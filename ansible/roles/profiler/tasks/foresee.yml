---
# Under --check nothing is created, so the steps of a first installation would fail on what earlier ones make.
- name: Look for an earlier installation
  ansible.builtin.stat:
    path: "{{ profiler_sign_of_installation }}"
    get_checksum: false
  register: profiler_earlier
  when: ansible_check_mode

- name: Go no further with a first installation
  when: ansible_check_mode and not profiler_earlier.stat.exists
  block:
    - name: Say what would happen
      ansible.builtin.debug:
        msg: "The {{ profiler_part }} would be installed on {{ inventory_hostname }}."
      changed_when: true

    - name: Leave this host
      ansible.builtin.meta: end_host
