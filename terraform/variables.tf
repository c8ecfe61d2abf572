variable "project" {
  description = "The Google Cloud project."
  type        = string
}

variable "operator_addresses" {
  description = "The only addresses that may reach SSH and the server, such as [\"203.0.113.7/32\"]."
  type        = list(string)
  validation {
    condition = length(var.operator_addresses) > 0 && alltrue([
      for range in var.operator_addresses : can(cidrnetmask(range)) && try(tonumber(split("/", range)[1]) >= 8, false)
    ])
    error_message = "Give one or more IPv4 ranges no wider than /8, such as 203.0.113.7/32."
  }
}

variable "ssh_public_key" {
  description = "The key with which Ansible logs in."
  type        = string
}

variable "ssh_user" {
  description = "The user as whom Ansible logs in."
  type        = string
  default     = "operator1"
}

variable "machine_types" {
  description = "How many nodes of each machine type. With the server, the default takes the 8 vCPUs and 4 addresses that a trial account may have."
  type        = map(number)
  default     = { e2-standard-2 = 1, n1-standard-2 = 1, n2-standard-2 = 1 }
  validation {
    condition     = alltrue([for count in values(var.machine_types) : count >= 1 && count == floor(count)])
    error_message = "Each count must be a whole number, and at least 1."
  }
}

variable "server_type" {
  description = "The machine type of the server and its database."
  type        = string
  default     = "e2-medium"
}

variable "zone" {
  description = "The zone of all the machines."
  type        = string
  default     = "europe-west4-a"
}

variable "image" {
  description = "The image of all the machines."
  type        = string
  default     = "debian-cloud/debian-12"
}

variable "name" {
  description = "What the names of the resources begin with."
  type        = string
  default     = "profiler"
}
