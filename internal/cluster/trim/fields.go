package trim

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

// snapshotFields has what a snapshot file keeps of each kind: the fields that a command reads, itself or through the
// scheduler's plugins, and those that the lab's API server and controllers need to run a copy of the cluster.
// A row has metadata only if it keeps more than every kind does.
var snapshotFields = map[string]fields{
	// The policy's spec is refused if it has an unknown field, and must be refused from a snapshot too.
	"PlacementPolicy": {"spec": whole, "status": fields{"conditions": fields{"type status reason": whole}, "groups": fields{"name nextMoveDue": whole}}},
	"PodMove": {
		"spec": fields{
			"group reason method from plannedNode requests deadline policyGeneration replicas schedulerRenewTime recovered": whole,

			"owner":      fields{"apiVersion kind name uid": whole},
			"pod":        fields{"name uid": whole},
			"newestPods": fields{"created uids": whole},
			"replicaSet": fields{"name uid hashLabel hash": whole},
		},
		"status": fields{"phase waitingFor cause passCause drainEnded to startTime endTime backoffUntil": whole, "successor": fields{"name uid": whole}},
	},
	"Lease": {"spec": fields{"holderIdentity leaseDurationSeconds renewTime": whole}},

	"Namespace": {"metadata": labelledMetadata},
	"Node": {
		"metadata": labelledMetadata,
		"spec": fields{
			"unschedulable":       whole,
			"taints":              fields{"key value effect timeAdded": whole},
			"podPreemptionPolicy": fields{"disableResizePreemption": whole},
		},
		"status": fields{"capacity allocatable declaredFeatures": whole, "conditions": fields{"type status lastTransitionTime": whole}},
	},
	"Pod": {
		// A Source leaves in managedFields only the mark of a pod that was created with nodeName.
		"metadata": labelledMetadata.with(fields{"generateName deletionGracePeriodSeconds": whole, "managedFields": fields{"fieldsType fieldsV1": whole}}),
		"spec":     podSpec,
		"status":   podStatus,
	},

	"Deployment": {
		"spec": workloadSpec.with(fields{"replicas paused progressDeadlineSeconds": whole, "strategy": surgeStrategy}),
		"status": fields{
			"observedGeneration replicas updatedReplicas availableReplicas": whole,
			"conditions": byType{"Progressing": condition, "ReplicaFailure": condition},
		},
	},
	"ReplicaSet": {
		"metadata": labelledMetadata,
		"spec":     workloadSpec.with(fields{"replicas": whole}),
		"status":   fields{"conditions": byType{"ReplicaFailure": condition}},
	},
	"StatefulSet": {
		"spec": workloadSpec.with(fields{
			"replicas podManagementPolicy":         whole,
			"ordinals":                             fields{"start": whole},
			"updateStrategy":                       fields{"type": whole, "rollingUpdate": fields{"partition maxUnavailable": whole}},
			"volumeClaimTemplates":                 claimTemplate,
			"persistentVolumeClaimRetentionPolicy": fields{"whenDeleted whenScaled": whole},
		}),
		"status": fields{"observedGeneration updatedReplicas availableReplicas currentRevision updateRevision": whole},
	},
	"DaemonSet": {"spec": workloadSpec.with(fields{"updateStrategy": surgeStrategy})},
	"Job":       {"spec": jobSpec, "status": fields{"failed": whole, "conditions": byType{"Complete Failed": condition}}},
	"CronJob":   {"spec": fields{"suspend": whole, "jobTemplate": fields{"spec": jobSpec}}},

	"PriorityClass": {"value globalDefault preemptionPolicy": whole},
	"RuntimeClass":  {"handler": alias(), "overhead": fields{"podFixed": whole}, "scheduling": fields{"nodeSelector": whole, "tolerations": toleration}},

	"PersistentVolumeClaim": {"spec": claimSpec, "status": fields{"phase": whole}},
	"PersistentVolume": {
		"metadata": labelledMetadata,
		"spec": countedDisks.with(fields{
			"capacity accessModes storageClassName volumeMode volumeAttributesClassName": whole,

			"claimRef":     fields{"namespace name uid": whole},
			"nodeAffinity": fields{"required": nodeSelector},
			"csi":          fields{"driver": whole, "volumeHandle": alias()},
		}),
		"status": fields{"phase": whole},
	},
	"StorageClass":       {"provisioner volumeBindingMode": whole, "allowedTopologies": fields{"matchLabelExpressions": fields{"key values": whole}}},
	"CSIDriver":          {"spec": fields{"storageCapacity preventPodSchedulingIfMissing": whole}},
	"CSINode":            {"spec": fields{"drivers": fields{"name": whole, "nodeID": alias(), "allocatable": fields{"count": whole}}}},
	"CSIStorageCapacity": {"storageClassName capacity maximumVolumeSize": whole, "nodeTopology": labelSelector},
	"VolumeAttachment":   {"spec": fields{"attacher nodeName": whole, "source": fields{"persistentVolumeName": whole}}},

	"PodDisruptionBudget": {
		"spec": fields{"minAvailable maxUnavailable unhealthyPodEvictionPolicy": whole, "selector": labelSelector},
		"status": fields{
			"observedGeneration disruptionsAllowed disruptedPods currentHealthy desiredHealthy expectedPods": whole,
			"conditions": byType{"DisruptionAllowed": condition},
		},
	},
	"Service": {"spec": fields{"selector externalTrafficPolicy": whole, "ports": fields{"targetPort": whole}}},
	"ResourceQuota": {
		"spec":   fields{"hard scopes": whole, "scopeSelector": fields{"matchExpressions": fields{"scopeName operator values": whole}}},
		"status": fields{"hard used": whole},
	},

	"MutatingWebhookConfiguration":   {"webhooks": webhook},
	"ValidatingWebhookConfiguration": {"webhooks": webhook},

	"NodeMetrics": {"timestamp usage": whole},
	"PodMetrics":  {"timestamp": whole, "containers": fields{"name usage": whole}},
	"VerticalPodAutoscaler": {
		"spec":   fields{"targetRef": fields{"kind name": whole}},
		"status": fields{"recommendation": fields{"containerRecommendations": fields{"containerName target uncappedTarget": whole}}},
	},
}

// Parts of many kinds.
var (
	metadata = fields{
		"name namespace uid generation creationTimestamp deletionTimestamp": whole,

		"annotations":     keys(isKeptAnnotation),
		"ownerReferences": fields{"apiVersion kind name uid controller blockOwnerDeletion": whole},
	}
	labelledMetadata = metadata.with(fields{"labels": whole})

	requirement      = fields{"key operator values": whole}
	labelSelector    = fields{"matchLabels": whole, "matchExpressions": requirement}
	nodeSelectorTerm = fields{"matchExpressions matchFields": requirement}
	nodeSelector     = fields{"nodeSelectorTerms": nodeSelectorTerm}

	condition = fields{"type status reason lastTransitionTime": whole}
	// quotedCondition is a condition whose message a command prints.
	quotedCondition = condition.with(fields{"message": whole})

	webhook = fields{"clientConfig": fields{"service": fields{"namespace": whole}}, "rules": fields{"apiGroups resources operations": whole}}
)

// keptAnnotations are the annotations of other projects that a command, the scheduler's plugins or the lab's controllers read.
var keptAnnotations = []string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict", "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
	"karpenter.sh/do-not-disrupt", "descheduler.alpha.kubernetes.io/prefer-no-eviction",
	v1.MirrorPodAnnotationKey, v1.PodDeletionCost, appsv1.DeprecatedTemplateGeneration,
	"deployment.kubernetes.io/revision", "deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
	"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node",
	v1.BetaStorageClassAnnotation, v1.MigratedPluginsAnnotationKey, "storageclass.kubernetes.io/is-default-class",
}

func isKeptAnnotation(key string) bool {
	return strings.HasPrefix(key, "bulkhead.dev/") || strings.HasPrefix(key, "lab.bulkhead.dev/") || slices.Contains(keptAnnotations, key)
}

// Parts of workloads.
var (
	podTemplate   = fields{"metadata": fields{"labels": whole, "annotations": keys(isKeptAnnotation)}, "spec": podSpec}
	workloadSpec  = fields{"minReadySeconds": whole, "selector": labelSelector, "template": podTemplate}
	surgeStrategy = fields{"type": whole, "rollingUpdate": fields{"maxSurge maxUnavailable": whole}}
	jobSpec       = fields{
		"parallelism completions completionMode suspend managedBy backoffLimit backoffLimitPerIndex podReplacementPolicy": whole,

		"selector": labelSelector,
		"template": podTemplate,
		"podFailurePolicy": fields{"rules": fields{
			"action": whole, "onExitCodes": fields{"containerName operator values": whole}, "onPodConditions": fields{"type status": whole},
		}},
	}
)

// Parts of pods.
var (
	podSpec = fields{
		"nodeName nodeSelector schedulerName priorityClassName priority preemptionPolicy runtimeClassName overhead": whole,
		"hostNetwork hostUsers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds":                   whole,

		"initContainers containers": container,
		"resources":                 resources,
		"volumes":                   byFunc[v1.Volume](redactedVolume),
		"affinity":                  fields{"nodeAffinity": nodeAffinity, "podAffinity podAntiAffinity": podAffinity},
		"tolerations":               toleration,
		"topologySpreadConstraints": spreadConstraint,
		"schedulingGates":           fields{"name": whole},
		// Commands ask only whether a pod has these.
		"resourceClaims schedulingGroup": fields{},
	}
	container = fields{
		"name restartPolicy": whole,
		"resources":          resources,
		"lifecycle":          byFunc[v1.Lifecycle](func(l v1.Lifecycle) (v1.Lifecycle, bool) { return *somePreStop, l.PreStop != nil }),
		"readinessProbe":     byFunc[v1.Probe](func(v1.Probe) (v1.Probe, bool) { return *someProbe, true }),
		"ports":              fields{"name containerPort hostPort hostIP protocol": whole},
		"restartPolicyRules": fields{"action": whole, "exitCodes": fields{"operator values": whole}},
	}
	resources = fields{"requests limits": whole}

	nodeAffinity = fields{
		"requiredDuringSchedulingIgnoredDuringExecution":  nodeSelector,
		"preferredDuringSchedulingIgnoredDuringExecution": fields{"weight": whole, "preference": nodeSelectorTerm},
	}
	podAffinity = fields{
		"requiredDuringSchedulingIgnoredDuringExecution":  podAffinityTerm,
		"preferredDuringSchedulingIgnoredDuringExecution": fields{"weight": whole, "podAffinityTerm": podAffinityTerm},
	}
	podAffinityTerm  = fields{"topologyKey namespaces matchLabelKeys mismatchLabelKeys": whole, "labelSelector namespaceSelector": labelSelector}
	toleration       = fields{"key operator value effect tolerationSeconds": whole}
	spreadConstraint = fields{
		"maxSkew topologyKey whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys": whole, "labelSelector": labelSelector,
	}

	podStatus = fields{
		"phase nominatedNodeName startTime qosClass allocatedResources": whole,

		"resources":  resources,
		"conditions": byType{"PodScheduled": quotedCondition, "Ready DisruptionTarget PodResizePending": condition},
		"initContainerStatuses containerStatuses": fields{
			"name allocatedResources": whole, "resources": resources, "state": fields{"waiting": fields{"reason": whole}},
		},
	}
)

// Parts of storage.
var (
	claimSpec = fields{
		"accessModes volumeName storageClassName volumeMode volumeAttributesClassName": whole,

		"selector":  labelSelector,
		"resources": fields{"requests": whole},
	}
	claimTemplate = fields{"metadata": fields{"name": whole, "annotations": keys(isKeptAnnotation)}, "spec": claimSpec}

	// countedDisks are the in-tree sources that the scheduler counts against a node's limit of volumes.
	countedDisks = fields{
		"awsElasticBlockStore cinder portworxVolume": fields{"volumeID": alias()},

		"gcePersistentDisk": fields{"pdName": alias(), "readOnly": whole},
		"azureDisk":         fields{"diskName": alias(), "diskURI": alias("https://", "/subscriptions/"), "kind": whole},
		"vsphereVolume":     fields{"volumePath": alias()},
	}
	// volume keeps the sources that hold a pod's data, or that two nodes cannot share.
	volume = countedDisks.with(fields{
		"name":                  whole,
		"persistentVolumeClaim": fields{"claimName": whole},
		"ephemeral":             fields{"volumeClaimTemplate": claimTemplate},
		"emptyDir":              fields{"medium": whole},
		"hostPath":              fields{"path": alias("/")},
		"iscsi":                 fields{"targetPortal": alias(), "iqn": alias("eui."), "readOnly": whole},
		"rbd":                   fields{"monitors pool image": alias(), "readOnly": whole},
		"fc":                    fields{"targetWWNs wwids": alias(), "lun": whole},
	})
)

// RedactedDriver is the CSI driver of a volume whose real source has been left out.
const RedactedDriver = "redacted.bulkhead.dev"

func redactedVolume(original v1.Volume) (v1.Volume, bool) {
	kept := apply(volume, original)
	if kept.VolumeSource == (v1.VolumeSource{}) {
		// Without a source, a volume would default to an emptyDir.
		kept.CSI = &v1.CSIVolumeSource{Driver: RedactedDriver}
	}
	return kept, !isMadeByKubelet(original)
}
