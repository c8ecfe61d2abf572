---
- name: Create a CA
  ansible.builtin.shell:
    cmd: >-
      umask 077 && openssl req -x509 -newkey rsa:3072 -nodes -days 7300 -subj '/CN=Cluster Profiler CA'
      -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.crt && chmod 644 ca.crt
    chdir: "{{ profiler_server_etc }}"
    creates: ca.crt

- name: List the names of the certificate
  ansible.builtin.copy:
    dest: "{{ profiler_server_etc }}/tls.ext"
    mode: "0644"
    content: |
      basicConstraints = CA:FALSE
      extendedKeyUsage = serverAuth
      authorityKeyIdentifier = keyid
      subjectAltName = {{ names | unique | map('regex_replace', '^', 'DNS:') | map('regex_replace', '^DNS:(?=[0-9.]+$)', 'IP:') | join(', ') }}
  vars:
    names: [127.0.0.1, localhost, "{{ ansible_facts['nodename'] }}", "{{ profiler_server_address }}", "{{ ansible_host }}"]

- name: Issue the certificate, if it is missing, has other names or ends within 90 days
  ansible.builtin.shell:
    cmd: |
      set -eo pipefail
      if [ ! tls.ext -nt tls.crt ] && openssl x509 -in tls.crt -noout -checkend 7776000; then exit 0; fi
      umask 027
      openssl req -new -newkey rsa:2048 -nodes -subj /CN=profiler-api -keyout tls.key |
        openssl x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial -days 3650 -extfile tls.ext -out tls.crt
      chgrp profiler-api tls.key tls.crt
      chmod 640 tls.key
      echo issued
    chdir: "{{ profiler_server_etc }}"
    executable: /bin/bash
  register: profiler_server_certificate
  changed_when: "'issued' in profiler_server_certificate.stdout"
  notify: Restart the server
