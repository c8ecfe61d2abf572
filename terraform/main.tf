# A trial cluster on Google Cloud: a server, and a few nodes of different speeds.

terraform {
  required_version = ">= 1.7"
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google", version = "~> 7.33" }
  }
}

provider "google" {
  project = var.project
  zone    = var.zone
}

locals {
  subnet = "10.88.0.0/24"
  nodes = merge([
    for type, count in var.machine_types : { for number in range(1, count + 1) : "${type}-${number}" => type }
  ]...)
}

# It is off in a new project. Other things may come to rely on it, so it stays on.
resource "google_project_service" "compute" {
  service            = "compute.googleapis.com"
  disable_on_destroy = false
}

resource "google_compute_network" "trial" {
  depends_on              = [google_project_service.compute]
  name                    = var.name
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "trial" {
  name          = var.name
  network       = google_compute_network.trial.id
  region        = regex("^(.*)-[a-z]$", var.zone)[0]
  ip_cidr_range = local.subnet
}

resource "google_compute_firewall" "operator" {
  name          = "${var.name}-operator"
  network       = google_compute_network.trial.id
  source_ranges = var.operator_addresses
  allow {
    protocol = "tcp"
    ports    = ["22", "8080"]
  }
}

resource "google_compute_firewall" "reports" {
  name          = "${var.name}-reports"
  network       = google_compute_network.trial.id
  source_ranges = [local.subnet]
  target_tags   = ["server"]
  allow {
    protocol = "tcp"
    ports    = ["8080"]
  }
}

resource "google_compute_instance" "host" {
  for_each     = merge(local.nodes, { server = var.server_type })
  name         = "${var.name}-${each.key}"
  machine_type = each.value
  zone         = var.zone
  tags         = [each.key == "server" ? "server" : "node"]
  metadata = {
    ssh-keys               = "${var.ssh_user}:${var.ssh_public_key}"
    block-project-ssh-keys = "true"
  }

  boot_disk {
    initialize_params {
      image = var.image
      size  = 30
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.trial.id
    access_config {}
  }
}
