name: napari-subspot
display_name: Subspot
categories: [Segmentation, Visualization, IO]
contributions:
  commands:
    - id: napari-subspot.read
      title: Open a spatial transcriptomics section
      python_name: napari_subspot.plugin:get_reader
    - id: napari-subspot.sample
      title: Open the simulated section
      python_name: napari_subspot.plugin:open_sample
    - id: napari-subspot.clusters
      title: Spatial clusters
      python_name: napari_subspot.widgets.clusters:ClustersDock
    - id: napari-subspot.image
      title: Attach and align an image
      python_name: napari_subspot.widgets.image:ImageDock
    - id: napari-subspot.enhance
      title: Subspot resolution
      python_name: napari_subspot.widgets.enhance:EnhanceDock
    - id: napari-subspot.genes
      title: Genes on the tissue
      python_name: napari_subspot.widgets.genes:GenesDock
  readers:
    - command: napari-subspot.read
      filename_patterns:
        ["*.h5ad", "*.H5AD", "*.h5", "*.mtx", "*.mtx.gz", "*.zarr", "*.tsv", "*.tsv.gz", "*.csv", "*.csv.gz", "*.txt", "*.txt.gz"]
      accepts_directories: true
  sample_data:
    - key: simulated_section
      display_name: Simulated Visium section
      command: napari-subspot.sample
  widgets:
    - command: napari-subspot.clusters
      display_name: Clusters
    - command: napari-subspot.image
      display_name: Image
    - command: napari-subspot.enhance
      display_name: Enhance
    - command: napari-subspot.genes
      display_name: Genes
  menus:
    napari/layers/classify:
      - command: napari-subspot.clusters
