/* SPDX-License-Identifier: GPL-2.0 */
/* The prototypes that observe/probes.c assumes. They fail to compile if the kernel's differ. */

struct dma_iova_state;

dma_addr_t dma_map_page_attrs(struct device *dev, struct page *page, size_t offset, size_t size,
			      enum dma_data_direction dir, unsigned long attrs);
dma_addr_t dma_map_resource(struct device *dev, phys_addr_t phys, size_t size,
			    enum dma_data_direction dir, unsigned long attrs);
typeof(dma_map_sg_attrs(NULL, NULL, 0, 0, 0))
dma_map_sg_attrs(struct device *dev, struct scatterlist *sg, int nents,
		 enum dma_data_direction dir, unsigned long attrs);
int dma_map_sgtable(struct device *dev, struct sg_table *table, enum dma_data_direction dir,
		    unsigned long attrs);
int dma_iova_link(struct device *dev, struct dma_iova_state *state, phys_addr_t phys,
		  size_t offset, size_t size, enum dma_data_direction dir, unsigned long attrs);

typedef void on_range(void *data, struct device *dev, phys_addr_t phys, dma_addr_t addr,
		      size_t size, enum dma_data_direction dir, unsigned long attrs);
typedef void on_list(void *data, struct device *dev, struct scatterlist *sg, int nents, int mapped,
		     enum dma_data_direction dir, unsigned long attrs);

void check_trace_callback_type_dma_map_page(on_range *handler);
void check_trace_callback_type_dma_map_resource(on_range *handler);
void check_trace_callback_type_dma_map_phys(on_range *handler);
void check_trace_callback_type_dma_map_sg(on_list *handler);
