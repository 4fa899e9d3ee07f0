//! Each component, added alone and removed again, also while its entity is disabled.

use std::collections::BTreeSet;

use bevy::{
    ecs::{component::ComponentId, entity_disabling::Disabled},
    prelude::*,
};

use super::saved::{our_components, spawn_every_component};
use crate::stage::*;

fn components(stage: &Stage, entity: Entity) -> BTreeSet<ComponentId> {
    let components = stage.world().inspect_entity(entity).unwrap();
    components.map(|info| info.id()).collect()
}

#[test]
fn removing_any_component_leaves_the_entity_and_the_picture_as_they_were() {
    let mut stage = Stage::new(uvec2(40, 30));
    let camera = stage.camera;
    let kinds = our_components(stage.world());
    let mut samples = Vec::new();
    for entity in spawn_every_component(&mut stage) {
        let mut entity = stage.world_mut().entity_mut(entity);
        for kind in &kinds {
            if let Some(value) = kind.reflect(entity.as_readonly()) {
                samples.push((kind, value.to_dynamic(), entity.contains::<Camera>()));
                kind.remove(&mut entity);
            }
        }
        if entity.id() != camera {
            entity.despawn();
        }
    }

    stage.sun(Vec3::NEG_ONE, true);
    let registry = stage.world().resource::<AppTypeRegistry>().clone();
    let (mut changed_pictures, mut faults) = (0, Vec::new());
    for (kind, value, is_for_cameras) in samples {
        let name = value.get_represented_type_info().unwrap().type_path();
        let mesh = stage.object(Sphere::new(1.0).mesh().uv(6, 4), matte(), ());
        let host = if is_for_cameras { camera } else { mesh };
        let (plain, before) = (stage.shot(), components(&stage, host));

        let mut entity = stage.world_mut().entity_mut(host);
        kind.insert(&mut entity, &*value, &registry.read());
        let changed = stage.shot();
        changed_pictures += usize::from(differing(&changed, &plain, 0.0) > 0);
        kind.remove(&mut stage.world_mut().entity_mut(host));
        assert_eq!(differing(&stage.shot(), &plain, 0.0), 0, "{name}");

        // Bevy leaves a component's required ones for the game to remove.
        let id = kind.register_component(stage.world_mut());
        let info = stage.world().components().get_info(id).unwrap();
        let brought = info.required_components().iter_ids();
        let brought = Vec::from_iter(brought.filter(|id| !before.contains(id)));
        stage.world_mut().entity_mut(host).remove_by_ids(&brought);
        stage.frames(2);
        let (left, all) = (components(&stage, host), stage.world().components());
        let strays = left.symmetric_difference(&before);
        faults.extend(strays.map(|&id| format!("{name}: {:?}", all.get_name(id))));

        if !is_for_cameras {
            stage.insert(mesh, Disabled);
            kind.insert(
                &mut stage.world_mut().entity_mut(mesh),
                &*value,
                &registry.read(),
            );
            stage.frames(2);
            stage.remove::<Disabled>(mesh);
            if differing(&stage.shot(), &changed, 0.0) > 0 {
                faults.push(format!("{name}, added while disabled"));
            }
        }
        stage.world_mut().despawn(mesh);
    }
    assert_eq!(faults, [""; 0]);
    assert!(changed_pictures >= 20, "{changed_pictures}");
}
