//! Lets an effect add bindings and shader code to the materials that a view draws.
//!
//! Bevy's bind groups for a view cannot be extended. So the draw of a material looks for a *variant*
//! of its pipeline, which has one more group, and uses the nearest that it has while that compiles.

mod draw;
mod group;
mod known;
mod offer;

use std::sync::{
    RwLock,
    atomic::{AtomicU8, Ordering},
};

use bevy::{
    ecs::entity::EntityHashMap,
    platform::collections::HashMap,
    prelude::*,
    render::{GpuResourceAppExt, Render, RenderApp, RenderSystems, render_resource::*},
    shader::ShaderDefVal,
};

pub(crate) use self::{
    draw::DrawWithoutFog,
    offer::{Offer, sampled, uniform},
};
use self::{
    group::GroupKind,
    known::{Known, Workshop},
};
use super::{handover::Handover, usage::AddEffectSystems};

/// In the order in which they edit a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addition {
    DerivativeView,
    Projectors,
    Sky,
    VertexLights,
    Fog,
}

const ADDITIONS: usize = Addition::Fog as usize + 1;

/// Where in the frame a material is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum DrawnIn {
    GBuffer,
    Opaque,
    Blended,
}

/// One bit for each [`Addition`].
type Additions = u8;

/// Changes a pipeline and returns true, if the addition has anything for it.
type Edit = Box<dyn Fn(&mut RenderPipelineDescriptor, DrawnIn) -> bool + Send + Sync>;

#[derive(Resource, Default)]
pub(crate) struct Edits([Option<Edit>; ADDITIONS]);

/// The part of `Render` in which effects call [`Variants::offer`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OfferSystems;

#[derive(Default)]
struct ViewOffers {
    offered: Additions,
    offers: [Option<Offer>; ADDITIONS],
    groups: HashMap<GroupKind, BindGroup>,
    /// What some draw into this frame's G-buffer has gone without.
    missed: AtomicU8,
}

#[derive(Resource, Default)]
pub(crate) struct Variants {
    views: EntityHashMap<ViewOffers>,
    /// Filled while drawing.
    known: RwLock<Known>,
}

pub(super) fn plugin(app: &mut App) {
    let forget = |mut variants: ResMut<Variants>| variants.views.clear();
    app.sub_app_mut(RenderApp)
        .init_resource::<Edits>()
        .init_gpu_resource::<Variants>()
        .configure_sets(
            Render,
            OfferSystems.in_set(RenderSystems::PrepareBindGroups),
        )
        .add_effect_systems(
            Render,
            (
                forget.before(OfferSystems),
                (keep_the_rest, group::bind).chain().after(OfferSystems),
            )
                .in_set(RenderSystems::PrepareBindGroups),
        );
    draw::plugin(app);
}

/// When a view loses an addition, its other additions need new variants at once.
fn keep_the_rest(
    variants: ResMut<Variants>,
    mut handover: ResMut<Handover>,
    mut offered_before: Local<Vec<(Entity, Additions)>>,
    workshop: Workshop,
) {
    let Variants { views, known } = variants.into_inner();
    let known = known.get_mut().expect("no holder panics");
    let drawn = known.take_drawn();
    for (entity, before) in offered_before.drain(..) {
        let Some(view) = views
            .get(&entity)
            .filter(|view| before & !view.offered != 0)
        else {
            continue;
        };
        for &(plain, offered) in drawn.iter().filter(|(_, offered)| offered & !before == 0) {
            if let Some(rest) = known.get_or_queue(plain, offered & view.offered, view, &workshop) {
                handover.wait_for(rest.pipeline);
            }
        }
    }
    offered_before.extend(views.iter().map(|(&entity, view)| (entity, view.offered)));
}

/// Says how `addition` changes pipelines. Shaders find its bindings in the group `ADDED_GROUP`.
pub(crate) fn register(
    app: &mut App,
    addition: Addition,
    edit: impl Fn(&mut RenderPipelineDescriptor, DrawnIn) -> bool + Send + Sync + 'static,
) {
    let render_world = app.sub_app_mut(RenderApp).world_mut();
    render_world.resource_mut::<Edits>().0[addition as usize] = Some(Box::new(edit));
}

/// Whether a pipeline's fragment shader is compiled with `name`.
pub(crate) fn has_def(pipeline: &RenderPipelineDescriptor, name: &str) -> bool {
    let mut defs = pipeline
        .fragment
        .iter()
        .flat_map(|stage| &stage.shader_defs);
    defs.any(|def| matches!(def, ShaderDefVal::Bool(def, true) if def == name))
}

/// Adds a definition to both stages.
pub(crate) fn add_def(pipeline: &mut RenderPipelineDescriptor, def: impl Into<ShaderDefVal>) {
    let def = def.into();
    if let Some(fragment) = &mut pipeline.fragment {
        fragment.shader_defs.push(def.clone());
    }
    pipeline.vertex.shader_defs.push(def);
}

/// The definition for a shader that has the bindings of an [`Offer`] in the group `number`.
pub(crate) fn group_def(number: usize) -> ShaderDefVal {
    ShaderDefVal::UInt("ADDED_GROUP".into(), number as u32)
}

impl Addition {
    const fn bit(self) -> Additions {
        1 << self as u8
    }
}

impl Variants {
    /// Gives `view` an addition for this frame.
    pub fn offer(&mut self, view: Entity, offer: Offer) {
        let addition = offer.addition;
        let view = self.views.entry(view).or_default();
        view.offered |= addition.bit();
        view.offers[addition as usize] = Some(offer);
    }

    /// The offer, if some material was drawn into the G-buffer of `view` without it.
    pub fn missed_in_g_buffer(&self, view: Entity, addition: Addition) -> Option<&Offer> {
        let view = self.views.get(&view)?;
        let was_missed = view.missed.load(Ordering::Relaxed) & addition.bit() != 0;
        view.offers[addition as usize]
            .as_ref()
            .filter(|_| was_missed)
    }
}

impl ViewOffers {
    fn of(&self, additions: Additions) -> impl Iterator<Item = &Offer> {
        let wanted = (0..ADDITIONS).filter(move |index| additions & (1 << index) != 0);
        wanted.filter_map(|index| self.offers[index].as_ref())
    }
}
