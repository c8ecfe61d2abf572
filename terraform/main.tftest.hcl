mock_provider "google" {}

variables {
  project            = "trial"
  operator_addresses = ["203.0.113.7/32"]
  ssh_public_key     = "ssh-ed25519 AAAA"
}

run "the_default_is_a_small_mixed_fleet_behind_a_closed_firewall" {
  assert {
    condition     = length(google_compute_instance.host) == 4 && length(toset(values(local.nodes))) == 3
    error_message = "Expected a server and three nodes of three types, which a trial account's quota allows."
  }
  assert {
    condition     = setunion(google_compute_firewall.operator.source_ranges, google_compute_firewall.reports.source_ranges) == toset(["203.0.113.7/32", local.subnet])
    error_message = "Only the operator and the cluster itself may connect."
  }
}

run "the_inventory_lists_each_host_in_its_part" {
  variables {
    machine_types = { c3-standard-4 = 2 }
  }
  assert {
    condition     = can(regex("^\\[server\\]\nprofiler-server ansible_host=.*\n\n\\[nodes\\]\nprofiler-c3-standard-4-1 .*\nprofiler-c3-standard-4-2 .*\n\n", output.inventory))
    error_message = "Unexpected inventory: ${output.inventory}"
  }
}

run "the_whole_internet_is_refused" {
  command = plan
  variables {
    operator_addresses = ["0.0.0.0/0"]
  }
  expect_failures = [var.operator_addresses]
}
