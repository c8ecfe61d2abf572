//! The envelopes of the REST API: pages, receipts, requests and errors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::diagnosis::Diagnosis;
use crate::event::Event;
use crate::finding::Finding;
use crate::kubernetes::{LabellerReport, NodePatch};
use crate::label::{LabelChange, Labels};
use crate::load::{Action, Sample};
use crate::name::{GroupName, NodeName};
use crate::node::Node;
use crate::profile::Profile;
use crate::reading::Reading;
use crate::status::NodeStatus;

/// The most profiles that one import may hold.
pub const MAX_IMPORT_PROFILES: usize = 100_000;

/// The largest body of an import, in bytes.
pub const MAX_IMPORT_BYTES: usize = 64 << 20;

/// A part of a list that can grow without bound.
pub trait Page {
    fn next_cursor(&self) -> Option<&str>;

    /// Adds the page that follows this one.
    fn append(&mut self, next: Self);
}

/// A field after `and` is a second list that runs over the pages. Any other is taken from the first page.
macro_rules! page {
    ($name:ident { $items:ident: $item:ty $(, $(#[$meta:meta])* $field:ident: $kind:ty)* $(,)? } $(and $more:ident)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        pub struct $name {
            $($(#[$meta])* pub $field: $kind,)*
            pub $items: Vec<$item>,
            /// Pass it as `cursor` for the next page; null on the last.
            pub next_cursor: Option<String>,
        }

        impl $crate::api::Page for $name {
            fn next_cursor(&self) -> Option<&str> {
                self.next_cursor.as_deref()
            }

            fn append(&mut self, next: Self) {
                self.$items.extend(next.$items);
                $(self.$more.extend(next.$more);)?
                self.next_cursor = next.next_cursor;
            }
        }
    };
}

page!(NodePage { nodes: Node });
page!(ProfilePage { profiles: Profile });
page!(FindingPage {
    findings: Finding,
    /// The same findings, as one row for each node.
    #[serde(default)]
    nodes: Vec<Diagnosis>,
    /// On the first page, the nodes that have not been measured lately, and so may have faults that are not listed.
    unverified: Vec<NodeName>,
} and nodes);
page!(ChangePage { changes: LabelChange });
page!(StatusPage { nodes: NodeStatus });
page!(SamplePage { samples: Sample });
page!(ReadingPage { readings: Reading });
page!(ActionPage { actions: Action });
page!(EventPage { events: Event });
page!(LabelPage {
    nodes: NodeLabels,
    /// What stands before `/` in each key in Kubernetes.
    prefix: String,
    /// The keys that `labels.only` lets the server write to Kubernetes; null if it writes all.
    only: Option<Vec<String>>,
    /// Null unless the server labels Kubernetes.
    kubernetes: Option<LabellerReport>,
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeLabels {
    pub name: NodeName,
    #[schema(value_type = BTreeMap<String, String>)]
    pub labels: Labels,
}

/// Profiles that are stored all together or not at all.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Import {
    pub profiles: Vec<Profile>,
}

/// What a write has committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub stored: usize,
    /// How many the server had already.
    pub duplicates: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rename {
    pub name: GroupName,
}

/// One action on several nodes, in one step.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeCommand {
    pub action: NodeAction,
    pub nodes: Vec<NodeName>,
    #[serde(flatten)]
    pub terms: CommandTerms,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CommandTerms {
    /// For `maintenance`, which needs it: why, in up to 200 characters.
    pub reason: Option<String>,
    /// For `maintenance` and `burn_in`: how long it should take, such as `4h` or `2d`.
    #[serde(rename = "for", with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "4h")]
    pub period: Option<std::time::Duration>,
    /// For `return`: whether to skip the test.
    pub now: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeAction {
    Accept,
    Reprofile,
    Retire,
    /// Takes the nodes out of service, and silences their alerts.
    Maintenance,
    /// Ends the nodes' maintenance or their retirement.
    Return,
    /// Takes the nodes out of service, and runs them at full load for the `period`.
    BurnIn,
    StopBurnIn,
    /// Deletes retired nodes, with their profiles.
    Forget,
}

/// The outcome of an admin's action.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Done {
    pub message: String,
}

/// An error, as RFC 9457 describes it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Prune {
    /// Only list what would be removed.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub dry_run: bool,
    /// What was removed from each Node, or would be.
    pub nodes: Vec<NodePatch>,
    pub errors: BTreeMap<String, String>,
}
