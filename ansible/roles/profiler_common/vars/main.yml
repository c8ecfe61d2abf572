---
profiler_common_repository: "{{ playbook_dir | dirname }}"
profiler_common_etc: /etc/cluster-profiler
profiler_common_server_etc: /etc/cluster-profiler-server
profiler_common_own_server: "{{ not profiler_server_url }}"
profiler_common_url: >-
  {{ profiler_server_url | regex_replace('/+$', '')
     or 'https://' ~ profiler_server_address ~ ':' ~ profiler_server_port }}

# The admin token is used only on this host, and never reaches the nodes.
profiler_common_control: "{{ profiler_server_host if profiler_common_own_server else 'localhost' }}"
profiler_common_control_url: >-
  {{ 'https://127.0.0.1:' ~ profiler_server_port if profiler_common_own_server else profiler_common_url }}
profiler_common_control_ca: >-
  {{ profiler_common_server_etc ~ '/ca.crt' if profiler_common_own_server else profiler_ca_file }}
profiler_common_token: >-
  {{ hostvars[profiler_server_host].profiler_server_token_file.content | b64decode | trim
     if profiler_common_own_server else profiler_admin_token }}
profiler_common_ca: >-
  {{ hostvars[profiler_server_host].profiler_server_ca.content | b64decode if profiler_common_own_server
     else lookup('file', profiler_ca_file) if profiler_ca_file else '' }}
