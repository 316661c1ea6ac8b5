# Objects in the shape of those that NFD's chart installs. Its pods run nothing.
apiVersion: v2
name: node-feature-discovery
version: 0.19.0
