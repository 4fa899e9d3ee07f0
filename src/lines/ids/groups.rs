//! A group is the meshes that take their outline and their ink from the same entities.

use bevy::prelude::*;

use crate::{
    common::inherit::Inherited,
    lines::{Inked, Outlined},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum InkSource {
    Camera,
    Exempt,
    Own(Entity),
}

/// The entities that have the components.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LineSources {
    pub outline: Option<Entity>,
    pub ink: InkSource,
}

pub(super) struct Group {
    pub sources: LineSources,
    pub outline: Option<Outlined>,
    pub ink: Option<Inked>,
    pub members: usize,
}

impl Group {
    pub fn of_one(
        (outline, ink, is_exempt): (
            Option<&Inherited<Outlined>>,
            Option<&Inherited<Inked>>,
            bool,
        ),
    ) -> Self {
        let ink = ink.filter(|_| !is_exempt);
        Self {
            sources: LineSources {
                outline: outline.map(|outline| outline.source),
                ink: match ink {
                    Some(ink) => InkSource::Own(ink.source),
                    None if is_exempt => InkSource::Exempt,
                    None => InkSource::Camera,
                },
            },
            outline: outline.map(|outline| **outline),
            ink: ink.map(|ink| **ink),
            members: 1,
        }
    }
}
