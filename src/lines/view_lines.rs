//! What a view knows of the lines that it draws.

use bevy::prelude::*;

use super::{InkLines, area::Areas};
use crate::common::usage::{Usage, is_in_use};

/// The names under which ink and outlines start, each once all of its pipelines are ready.
pub(super) const INK: &str = "ink";
pub(super) const OUTLINES: &str = "outlines";

/// A run condition that holds from the first outline or ink on.
pub(super) fn has_lines(usage: Usage) -> bool {
    is_in_use::<ViewLines>(usage)
}

/// Which lines a camera draws.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct CameraLines {
    /// Whether the device has no compute shaders and cannot read samples, as on WebGL2.
    pub is_plain: bool,
    pub has_outlines: bool,
    pub has_ink: bool,
    pub inks_everything: bool,
    pub has_wobble: bool,
}

impl CameraLines {
    /// Whether its first layer has more than labels.
    pub fn has_surfaces(self) -> bool {
        self.has_ink || self.has_wobble
    }
}

/// What a view that draws lines is to draw.
#[derive(Component)]
pub(super) struct ViewLines {
    pub kinds: CameraLines,
    pub ink: Option<InkLines>,
    pub areas: Areas,
    pub scale_factor: f32,
    /// Whether an effect that is not ours, such as depth of field, reads the view's depth.
    pub is_depth_read: bool,
}

/// The part of `ExtractSchedule` that gives views their [`ViewLines`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ExtractViews;
