---
- name: Keep or replace the token of the role {{ profiler_client_token.role }}
  no_log: true
  vars:
    file: "{{ profiler_etc }}/{{ profiler_client_token.role }}.token"
    present: "{{ profiler_client_old.content | default('') | b64decode | trim }}"
    is_valid: "{{ profiler_client_holder.json.name | default('') == profiler_client_token.name }}"
  block:
    - name: Read the present token
      ansible.builtin.slurp:
        src: "{{ file }}"
      register: profiler_client_old
      failed_when: false

    - name: Ask whom it stands for
      ansible.builtin.uri:
        url: "{{ profiler_control_url }}/api/v1/tokens/self"
        ca_path: "{{ profiler_control_ca or omit }}"
        use_proxy: "{{ profiler_control_uses_proxy }}"
        headers: { Authorization: "Bearer {{ present }}" }
        status_code: [200, 401]
      register: profiler_client_holder
      check_mode: false
      when: present | length > 0
      delegate_to: "{{ profiler_control }}"
      become: false

    # Replacing also revokes a token that an interrupted run has issued and not written.
    - name: Issue a token, and revoke the host's earlier ones
      ansible.builtin.uri:
        url: "{{ profiler_control_url }}/api/v1/tokens"
        ca_path: "{{ profiler_control_ca or omit }}"
        use_proxy: "{{ profiler_control_uses_proxy }}"
        method: POST
        headers: { Authorization: "Bearer {{ profiler_token }}" }
        body_format: json
        body: { role: "{{ profiler_client_token.role }}", name: "{{ profiler_client_token.name }}", replace: true }
      register: profiler_client_issued
      when: not is_valid
      delegate_to: "{{ profiler_control }}"
      become: false

    # Under --check no token is issued, and the empty text shows as a change.
    - name: Write the token
      ansible.builtin.copy:
        content: "{{ present if is_valid else profiler_client_issued.json.token | default('') }}"
        dest: "{{ file }}"
        group: "{{ profiler_client_token.group }}"
        mode: "{{ profiler_client_token.mode }}"
  rescue:
    - name: Say why there is no token
      ansible.builtin.fail:
        msg: "No token from {{ profiler_control_url }}: {{ ansible_failed_result.json.detail | default(ansible_failed_result.msg) }}"
      no_log: false
