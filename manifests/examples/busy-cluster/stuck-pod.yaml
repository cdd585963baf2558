# It is within the limit, and still gets no node in cluster.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
spec:
  nodeSelector:
    cloud.google.com/gke-accelerator: nvidia-l4
  containers:
    - name: main
      image: notebook
      resources:
        limits: {nvidia.com/gpu: "1"}
