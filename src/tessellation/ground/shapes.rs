//! Finds an entity's true surface from its components, with or without a renderer.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::UntypedAssetId,
    ecs::system::SystemParam,
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
};

use super::GroundHit;
use crate::{
    common::{bounds::transformed, checked::repaired, heights::HeightMaps, inherit::Nearest},
    tessellation::{
        DetailDisplacement, Displacement, DisplacementMask, PatchShader, PatchSurface, Patches,
        Tessellated,
        control::{ControlMesh, Member, Rounding, Source, axis_lengths, has_faces},
        sources::Unavailable,
        surface::{CurvedPatch, Form, Layer, LayerSettings, LocalRay, Relief, cast_ray},
    },
};

/// Selects the entities that have a surface of their own.
pub(super) type HasShape = (Or<(With<Mesh3d>, With<PatchSurface>)>, Without<PatchShader>);

#[derive(SystemParam)]
pub(in crate::tessellation) struct Shapes<'w, 's> {
    cache: Res<'w, ShapeCache>,
    pub(super) maps: Res<'w, HeightMaps>,
    /// A server may have none of these.
    meshes: Option<Res<'w, Assets<Mesh>>>,
    images: Option<Res<'w, Assets<Image>>>,
    patches: Option<Res<'w, Assets<Patches>>>,
    server: Option<Res<'w, AssetServer>>,
    placed: Query<
        'w,
        's,
        (
            Option<&'static Mesh3d>,
            Option<&'static PatchSurface>,
            &'static GlobalTransform,
        ),
        HasShape,
    >,
    settings: Nearest<'w, 's, Tessellated>,
    displacements: Nearest<'w, 's, Displacement>,
    details: Nearest<'w, 's, DetailDisplacement>,
    masks: Nearest<'w, 's, DisplacementMask>,
}

/// Each mesh is prepared by the first query that needs it, for each way of rounding it.
#[derive(Resource, Default)]
pub(super) struct ShapeCache(pub Mutex<HashMap<UntypedAssetId, Prepared>>);

pub(super) struct Prepared {
    source: Arc<Source>,
    controls: Vec<(Rounding, Arc<ControlMesh>)>,
}

/// What an entity's components ask for.
pub(in crate::tessellation) struct Description {
    pub source: Arc<Source>,
    /// `None` for a mesh that is drawn as it is.
    pub settings: Option<Tessellated>,
    pub maps: Vec<Layer>,
    pub transform: Affine3A,
    asset: UntypedAssetId,
}

/// A [`Description`] that has been made ready for rays.
pub(super) struct GroundShape {
    pub control: Arc<ControlMesh>,
    pub form: Form,
    pub transform: Affine3A,
    pub scale: Vec3,
}

impl Shapes<'_, '_> {
    pub(super) fn has_shape(&self, entity: Entity) -> bool {
        self.placed.contains(entity)
    }

    pub(super) fn is_reshaped(&self, entity: Entity) -> bool {
        let has_patches = self
            .placed
            .get(entity)
            .is_ok_and(|(_, patches, _)| patches.is_some());
        has_patches
            || self.settings.get(entity).is_some()
            || self.displacements.get(entity).is_some()
    }

    pub fn describe(&self, entity: Entity) -> Result<Description, Unavailable> {
        let (mesh, patches, transform) =
            self.placed.get(entity).map_err(|_| Unavailable::Absent)?;
        let (asset, source) = self.source(mesh, patches)?;
        let displacement = self.displacements.get(entity).map(repaired);
        let (detail, mask) = (
            self.details.get(entity).map(repaired),
            self.masks.get(entity).map(repaired),
        );
        let settings = self
            .settings
            .get(entity)
            .map(repaired)
            .or_else(|| self.is_reshaped(entity).then(Tessellated::implied));

        let mut maps = Vec::new();
        for layer in LayerSettings::of(displacement.as_ref(), detail.as_ref(), mask.as_ref()) {
            let (displacement, tiling) = (&layer.displacement, layer.tiling);
            if !displacement.triplanar && source.uvs().is_none() {
                break;
            }
            let image = self
                .images
                .as_ref()
                .and_then(|images| images.get(&displacement.map))
                .ok_or_else(|| self.missing(displacement.map.id().untyped()))?;
            let Ok(layer) = Layer::new(&layer, image, &self.maps) else {
                break;
            };
            self.maps.pin(displacement.map.id(), tiling);
            maps.push(layer);
        }
        Ok(Description {
            source: source.for_curvature(settings.unwrap_or_default().curvature),
            settings,
            maps,
            transform: transform.affine(),
            asset,
        })
    }

    pub(super) fn get(&self, entity: Entity) -> Result<GroundShape, Unavailable> {
        let Description {
            source,
            settings,
            maps,
            transform,
            asset,
        } = self.describe(entity)?;
        let settings = settings.unwrap_or(Tessellated {
            strength: 0.0,
            ..default()
        });
        let mut cache = self.cache.0.lock().unwrap();
        let controls = &mut cache
            .get_mut(&asset)
            .expect("describing it has prepared it")
            .controls;
        let rounding = Rounding::from(&settings);
        let control = match controls.iter().find(|(other, _)| *other == rounding) {
            Some((_, control)) => control.clone(),
            None => {
                source.welded().map_err(Unavailable::Refused)?;
                let member = Member {
                    source,
                    transform: Affine3A::IDENTITY,
                    rounding_error: 0.0,
                    rounding,
                };
                let control = Arc::new(ControlMesh::new(&[member], 0));
                controls.push((rounding, control.clone()));
                control
            }
        };
        let form = Form {
            strength: settings.bulge_scale(),
            relief: Relief::new(&maps),
        };
        Ok(GroundShape {
            control,
            form,
            transform,
            scale: axis_lengths(&transform),
        })
    }

    fn source(
        &self,
        mesh: Option<&Mesh3d>,
        patches: Option<&PatchSurface>,
    ) -> Result<(UntypedAssetId, Arc<Source>), Unavailable> {
        let asset = patches
            .map(|patches| patches.0.id().untyped())
            .or(mesh.map(|mesh| mesh.id().untyped()));
        let asset = asset.ok_or(Unavailable::Absent)?;
        let mut cache = self.cache.0.lock().unwrap();
        if let Some(prepared) = cache.get(&asset) {
            return Ok((asset, prepared.source.clone()));
        }
        let source = match patches {
            Some(surface) => {
                let patches = self
                    .patches
                    .as_ref()
                    .and_then(|patches| patches.get(&surface.0));
                patches
                    .ok_or_else(|| self.missing(asset))?
                    .nets()
                    .map(Source::from_nets)
            }
            None => {
                let mesh = self
                    .meshes
                    .as_ref()
                    .and_then(|meshes| meshes.get(asset.typed::<Mesh>()))
                    .ok_or_else(|| self.missing(asset))?;
                (has_faces(mesh) && mesh.try_attributes().is_ok())
                    .then(|| Source::from_mesh(mesh.clone()))
            }
        };
        let source = Arc::new(source.ok_or(Unavailable::Absent)?);
        cache.insert(
            asset,
            Prepared {
                source: source.clone(),
                controls: Vec::new(),
            },
        );
        Ok((asset, source))
    }

    fn missing(&self, id: UntypedAssetId) -> Unavailable {
        self.server.as_ref().map_or(Unavailable::Absent, |server| {
            Unavailable::of_missing(server, id)
        })
    }
}

impl GroundShape {
    /// `entity` is the mesh that has this shape.
    pub fn cast(&self, entity: Entity, ray: Ray3d, max_distance: f32) -> Option<GroundHit> {
        let Self {
            control,
            form,
            transform,
            scale,
        } = self;
        let inverse = Some(transform.inverse())
            .filter(|inverse| inverse.is_finite() && ray.origin.is_finite())?;
        let hit = cast_ray(
            control,
            form,
            *scale,
            LocalRay::new(ray, &inverse),
            max_distance,
        )?;
        let patch = CurvedPatch::new(control, hit.patch, form, *scale);
        let normal = inverse.matrix3.transpose() * patch.normal(hit.at, 0.0);
        Some(GroundHit {
            entity,
            point: transform.transform_point3a(patch.position(hit.at)).into(),
            normal: Dir3::new(normal.into()).unwrap_or(Dir3::Y),
            distance: hit.distance,
            uv: patch.uv(hit.at),
            map_uv: form
                .relief
                .first()
                .map(|layer| layer.map_uv(patch.spot(hit.at), patch.weights(hit.at))),
        })
    }

    /// Returns the furthest that its maps raise or lower any point, in metres.
    pub fn reach(&self) -> f32 {
        Layer::reach(self.form.relief.iter().map(|layer| &**layer))
    }

    /// Returns its box in the world.
    pub fn outer_bounds(&self) -> Aabb3d {
        self.bounds(self.reach())
    }

    /// Returns its box in the world, if no point rises or sinks by more than `reach` metres.
    pub fn bounds(&self, reach: f32) -> Aabb3d {
        let margin = self.control.max_bulge(self.form.strength)
            + reach * self.control.direction_reach(self.scale);
        let bounds = transformed(self.control.bounds.grow(margin), &self.transform);
        bounds.grow(Vec3A::splat(
            1e-6 * bounds.min.abs().max(bounds.max.abs()).max_element(),
        ))
    }
}
