//! The components that the panel offers.

// A build without any effect has nothing to list.
#![cfg_attr(
    not(any(
        feature = "fog",
        feature = "lines",
        feature = "surface",
        feature = "tessellation"
    )),
    allow(unused)
)]

use bevy::{prelude::*, reflect::PartialReflect};

use crate::{
    common::checked::{Check, repaired},
    prelude::*,
};

/// The kind of entity that a component belongs on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Host {
    Camera,
    Light,
    Any,
}

pub(super) struct Effect {
    pub name: String,
    pub host: Host,
    pub default: fn() -> Box<dyn PartialReflect>,
    /// A copy.
    pub get: fn(EntityRef) -> Option<Box<dyn PartialReflect>>,
    /// `None` removes the component.
    pub set: fn(EntityWorldMut, Option<&dyn PartialReflect>),
}

fn unchecked<C: Component + Reflect + Clone + Default>(host: Host) -> Effect {
    Effect {
        name: ShortName::of::<C>().to_string(),
        host,
        default: || Box::new(C::default()),
        get: |entity| Some(Box::new(entity.get::<C>()?.clone())),
        set: |entity, value| {
            set::<C>(
                entity,
                value.and_then(|value| value.try_downcast_ref().cloned()),
            )
        },
    }
}

/// A value that is dragged stops at its limit.
fn effect<C: Check + Reflect + Default>(host: Host) -> Effect {
    Effect {
        set: |entity, value| {
            set::<C>(
                entity,
                value.and_then(|value| value.try_downcast_ref().map(repaired)),
            )
        },
        ..unchecked::<C>(host)
    }
}

fn set<C: Component>(mut entity: EntityWorldMut, value: Option<C>) {
    match value {
        Some(value) => entity.insert(value),
        None => entity.remove::<C>(),
    };
}

/// Components that reach down from an ancestor, each with its `OptOut`.
macro_rules! inherited {
    ($($component:ty),*) => {
        [$(effect::<$component>(Host::Any), unchecked::<OptOut<$component>>(Host::Any)),*]
    };
}

pub(super) fn effects() -> Vec<Effect> {
    let mut effects = Vec::new();
    #[cfg(feature = "surface")]
    {
        effects.extend(inherited!(
            FlatShaded,
            Bump,
            DerivedTangents,
            SpecularSmoothing,
            SurfaceLines,
            BackFace,
            TextureEdges,
            ClassicShading,
            ToonShading,
            CubeMapped,
            NoPaint
        ));
        effects.extend([
            effect::<Projector>(Host::Any),
            effect::<DerivativeView>(Host::Camera),
        ]);
    }
    #[cfg(feature = "tessellation")]
    {
        effects.extend(inherited!(
            Tessellated,
            Displacement,
            DetailDisplacement,
            DisplacementMask
        ));
        effects.extend([
            unchecked::<PatchSurface>(Host::Any),
            effect::<PatchShader>(Host::Any),
        ]);
    }
    #[cfg(feature = "fog")]
    {
        effects.extend(inherited!(NoFog));
        effects.extend([
            effect::<FogRegion>(Host::Any),
            effect::<FogTexture>(Host::Any),
            unchecked::<FogOrigin>(Host::Any),
            effect::<FogAnchor>(Host::Any),
            effect::<FogGlow>(Host::Light),
            effect::<FogLighting>(Host::Camera),
            effect::<FogDebugView>(Host::Camera),
        ]);
    }
    #[cfg(feature = "lines")]
    {
        effects.extend(inherited!(Outlined, Inked, NoInk));
        effects.extend([
            effect::<InkLines>(Host::Camera),
            effect::<ImageEdges>(Host::Camera),
            effect::<EdgeSmoothing>(Host::Camera),
        ]);
    }
    effects
}

/// What an enum becomes when a variant with fields is chosen.
pub(super) fn starting_variants() -> Vec<Box<dyn PartialReflect>> {
    let mut variants: Vec<Box<dyn PartialReflect>> = Vec::new();
    macro_rules! add {
        ($($variant:expr),* $(,)?) => {{ $(variants.push(Box::new($variant));)* }};
    }
    add!(
        Some(Color::WHITE),
        Some(0.1_f32),
        Some(Handle::<Image>::default())
    );
    #[cfg(any(feature = "lines", feature = "surface"))]
    add!(
        EdgeMode::default(),
        EdgeMode::X_DERIVATIVE,
        EdgeMode::Y_DERIVATIVE,
        EdgeMode::STEPPED_GRADIENT,
        EdgeMode::STEPPED_FWIDTH
    );
    #[cfg(feature = "surface")]
    add!(
        Bump::default().mapping,
        BumpMapping::Triplanar { tile_size: 1.0 },
        LinePattern::Grid { spacing: 1.0 },
        LinePattern::Contours { spacing: 1.0 },
        Projector::default().lens,
        Projector::default().mode,
        Lens::Orthographic { height: 2.0 },
        Some(URect::new(0, 0, 64, 64)),
    );
    #[cfg(feature = "lines")]
    add!(
        OutlineScaling::Metres {
            width: 0.02,
            min_pixels: 1.0
        },
        Some(OutlineScaling::Readable),
        InkColor::Fixed(Color::BLACK),
        InkColor::Shade(0.7),
    );
    #[cfg(feature = "tessellation")]
    add!(
        Detail::PixelError(1.0),
        Detail::Level(4.0),
        Detail::Distance(0.01),
        Tessellated::edge_length(32.0, 1.0).detail
    );
    #[cfg(feature = "fog")]
    add!(
        FogLighting::default().falloff,
        FogShape::Exponential { visibility: 200.0 },
        FogShape::ExponentialSquared { visibility: 200.0 },
        FogShape::Linear {
            start: 10.0,
            end: 200.0
        },
    );
    variants
}
