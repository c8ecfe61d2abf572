locals {
  inventory_lines = {
    for key, host in google_compute_instance.host :
    key => "${host.name} ansible_host=${host.network_interface[0].access_config[0].nat_ip}"
  }
}

output "inventory" {
  description = "An inventory for ansible/run_profiler.yml."
  value       = <<-END
    [server]
    ${local.inventory_lines["server"]}

    [nodes]
    ${join("\n", [for key in keys(local.nodes) : local.inventory_lines[key]])}

    [all:vars]
    ansible_user=${var.ssh_user}
    profiler_server_address=${google_compute_instance.host["server"].network_interface[0].network_ip}
  END
}
