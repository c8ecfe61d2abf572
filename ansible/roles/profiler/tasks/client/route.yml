---
# The certificate is checked later, by each request that carries a token.
- name: Ask the server whether it runs
  ansible.builtin.uri:
    url: "{{ profiler_url }}/healthz"
    validate_certs: false
    use_proxy: "{{ not profiler_is_direct }}"
    timeout: 10
  register: profiler_client_route
  failed_when: false
  check_mode: false

- name: Stop where there is no route
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} cannot reach {{ profiler_url }}: {{ profiler_client_route.msg }}.
      Check the firewall, and that the server listens on an address that the nodes can reach.
  when: profiler_client_route.status != 200
