package plugins_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/bulkhead-scheduler/bulkhead/pkg/apis/v1alpha1"
)

func zoneAffinity(zones ...string) *v1.PersistentVolume {
	if len(zones) == 0 {
		return &v1.PersistentVolume{}
	}
	return st.MakePersistentVolume().NodeAffinityIn(zoneKey, zones).Obj()
}

// addDisk binds a claim to the volume.
func (c *cluster) addDisk(namespace, name string, volume *v1.PersistentVolume) {
	volume.Name = namespace + "-" + name
	claim := st.MakePersistentVolumeClaim().Namespace(namespace).Name(name).VolumeName(volume.Name).Annotation(storagehelpers.AnnBindCompleted, "yes").Obj()
	c.must(c.informers.Core().V1().PersistentVolumes().Informer().GetStore().Add(volume))
	c.must(c.informers.Core().V1().PersistentVolumeClaims().Informer().GetStore().Add(claim))
}

// Each pod has a peer in zone a, and zones b and c are empty.
func TestAVolumeLiftsTheGroupsZoneSpread(t *testing.T) {
	p := compile(t, "groups: [{name: all, spread: {zones: Required}}]")
	stamp := func(pod *v1.Pod) { *pod = *p.Stamp(pod, nil) }
	for name, test := range map[string]struct {
		volume *v1.PersistentVolume
		edit   func(*v1.Pod)
		fits   bool
	}{
		"a zonal disk":           {volume: zoneAffinity("a"), fits: true},
		"a stamped pod":          {volume: zoneAffinity("a"), edit: stamp, fits: true},
		"a disk in two zones":    {volume: zoneAffinity("a", "b"), fits: true},
		"a driver's own key":     {volume: st.MakePersistentVolume().NodeAffinityIn("example.com/zone", []string{"a"}).Obj(), fits: true},
		"a local volume":         {volume: st.MakePersistentVolume().NodeAffinityIn(v1.LabelHostname, []string{"a"}).Obj(), fits: true},
		"a zone label":           {volume: st.MakePersistentVolume().Label(zoneKey, "a").Obj(), fits: true},
		"a volume in every zone": {volume: zoneAffinity("a", "b", "c")},
		"a network file system":  {volume: zoneAffinity()},
		"an ephemeral volume": {volume: zoneAffinity("a"), fits: true, edit: func(pod *v1.Pod) {
			pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}}}
		}},
		"the pod's own constraint": {volume: zoneAffinity("a"), edit: func(pod *v1.Pod) {
			*pod = *p.Rules(pod, nil)
			stamp(pod)
		}},
		"a stamp without a record": {volume: zoneAffinity("a"), edit: func(pod *v1.Pod) {
			stamp(pod)
			delete(pod.Annotations, v1alpha1.StampRecordAnnotation)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.addNamespace("shop", nil)
			for _, zone := range []string{"a", "b", "c"} {
				c.addNodes(st.MakeNode().Name(zone).Label(zoneKey, zone).Label("example.com/zone", zone).Label(v1.LabelHostname, zone).Capacity(nil).Obj())
			}
			c.addPods(cpuPod("peer", "0").Label("app", "store").Node("a").Obj())
			pod := cpuPod("db", "0").Label("app", "store").PVC("db-data").Obj()
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Controller: new(true)}}
			if test.edit != nil {
				test.edit(pod)
			}
			c.addDisk("shop", "db-data", test.volume)
			claim, err := c.informers.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims("shop").Get("db-data")
			c.must(err)
			claim.OwnerReferences = []metav1.OwnerReference{{UID: pod.UID, Controller: new(true)}}

			cycle := c.start(c.bulkhead(p), pod, framework.NewCycleState())
			node, err := c.snapshot.Get("a")
			c.must(err)
			if verdict := cycle.filter(node); verdict.IsSuccess() != test.fits || !test.fits && verdict.Plugin() != "GroupTopologySpread" {
				t.Errorf("in zone a: %v", verdict)
			}
		})
	}
}
