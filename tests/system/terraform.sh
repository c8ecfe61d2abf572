#!/bin/bash
# The trial cluster against a mock provider, in a network namespace from which nothing can be reached.
source tests/system/common.sh
need_conda opentofu terraform-provider-google
cp terraform/*.tf terraform/*.hcl "$WORK"
cd "$WORK" || exit
printf 'provider_installation {\n  filesystem_mirror { path = "%s/conda/plugins" }\n}\n' "$TOOLS" >tofurc
export TF_CLI_CONFIG_FILE=$WORK/tofurc TF_CLI_ARGS=-no-color
tofu fmt -check -diff
unshare --net sh -ec 'tofu init >/dev/null; tofu validate; tofu test'
