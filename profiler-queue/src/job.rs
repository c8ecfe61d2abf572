//! A job, and the part of it that a policy may see.

use std::ops::{Add, Sub};

use serde::Serialize;

use crate::Seconds;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub cpus: i64,
    pub gpus: i64,
}

impl Size {
    pub fn fits(self, room: Self) -> bool {
        self.cpus <= room.cpus && self.gpus <= room.gpus
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cpus: self.cpus + other.cpus, gpus: self.gpus + other.gpus }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { cpus: self.cpus - other.cpus, gpus: self.gpus - other.gpus }
    }
}

/// What is known of a job when it is submitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub submit: Seconds,
    pub size: Size,
    pub time_limit: Option<Seconds>,
    pub user: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: String,
    pub request: Request,
    /// The run time on a node of average speed.
    pub run: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Up to ten minutes.
    Short,
    /// Up to three hours.
    Medium,
    Long,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Short, Self::Medium, Self::Long];

    pub fn of(run: Seconds) -> Self {
        match run {
            ..=600 => Self::Short,
            601..=10_800 => Self::Medium,
            _ => Self::Long,
        }
    }

    pub fn name(self) -> &'static str {
        ["short", "medium", "long"][self as usize]
    }
}
