//! The variants that draws have asked for so far.

use std::sync::atomic::{AtomicBool, Ordering};

use bevy::{
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice},
};

use super::{
    Additions, DrawnIn, Edits, ViewOffers,
    group::{self, GroupKind},
};

/// One of Bevy's pipelines, and where it draws.
pub(super) type Plain = (CachedRenderPipelineId, DrawnIn);

#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub pipeline: CachedRenderPipelineId,
    pub group: GroupKind,
}

/// By the additions that a view has offered.
#[derive(Default)]
pub(super) struct Known(HashMap<Plain, HashMap<Additions, Entry>>);

struct Entry {
    /// `None` where no addition applies.
    variant: Option<Variant>,
    is_drawn: AtomicBool,
}

#[derive(SystemParam)]
pub(crate) struct Workshop<'w> {
    edits: Res<'w, Edits>,
    pub(super) cache: Res<'w, PipelineCache>,
    device: Res<'w, RenderDevice>,
}

impl Known {
    pub fn for_drawing(&self, plain: Plain, offered: Additions) -> Option<Option<Variant>> {
        let entry = self.0.get(&plain)?.get(&offered)?;
        entry.is_drawn.store(true, Ordering::Relaxed);
        Some(entry.variant)
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupKind> {
        let entries = self.0.values().flat_map(HashMap::values);
        entries.filter_map(|entry| Some(entry.variant?.group))
    }

    /// The variants of `plain` that have no other additions than `additions`.
    pub fn within(&self, plain: Plain, additions: Additions) -> impl Iterator<Item = Variant> {
        let variants = self.0[&plain].values().filter_map(|entry| entry.variant);
        variants.filter(move |variant| variant.group.additions & !additions == 0)
    }

    /// What has been drawn since the last call, and under which offers.
    pub fn take_drawn(&mut self) -> Vec<(Plain, Additions)> {
        let mut drawn = Vec::new();
        for (&plain, entries) in &mut self.0 {
            for (&offered, entry) in entries {
                drawn.extend(std::mem::take(entry.is_drawn.get_mut()).then_some((plain, offered)));
            }
        }
        drawn
    }

    pub fn get_or_queue(
        &mut self,
        (id, drawn_in): Plain,
        offered: Additions,
        view: &ViewOffers,
        workshop: &Workshop,
    ) -> Option<Variant> {
        let variants = self.0.entry((id, drawn_in)).or_default();
        if let Some(entry) = variants.get(&offered) {
            return entry.variant;
        }
        let edited = workshop.edit((id, drawn_in), offered, view);
        let variant = edited.map(|(pipeline, group)| {
            // Most additions leave most pipelines alone, so many offers come to the same.
            let same = variants
                .values()
                .filter_map(|entry| entry.variant)
                .find(|old| old.group == group);
            same.unwrap_or_else(|| Variant {
                pipeline: workshop.cache.queue_render_pipeline(pipeline),
                group,
            })
        });
        variants.insert(
            offered,
            Entry {
                variant,
                is_drawn: default(),
            },
        );
        variant
    }
}

impl Workshop<'_> {
    fn edit(
        &self,
        (id, drawn_in): Plain,
        offered: Additions,
        view: &ViewOffers,
    ) -> Option<(RenderPipelineDescriptor, GroupKind)> {
        let mut pipeline = self.cache.get_render_pipeline_descriptor(id).clone();
        if pipeline.fragment.is_none() || pipeline.layout.len() != group::BEVYS_GROUPS {
            return None;
        }
        let mut used = 0;
        for (index, edit) in self.edits.0.iter().enumerate() {
            let edit = edit.as_ref().filter(|_| offered & (1 << index) != 0);
            if edit.is_some_and(|edit| edit(&mut pipeline, drawn_in)) {
                used |= 1 << index;
            }
        }
        if used == 0 {
            return None;
        }
        let group = GroupKind::new(used, drawn_in, &self.device);
        if let Err(shortage) = group.add_to(&mut pipeline, view, &self.device) {
            warn_once!(
                "Some materials are drawn without fog, projectors or the like, as this device has \
                 too few {shortage}. A camera with fewer prepasses and light probes needs fewer"
            );
            return None;
        }
        Some((pipeline, group))
    }
}
